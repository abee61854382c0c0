"""The shipped tasks, one folder a family. A task is imported only when it is made."""
