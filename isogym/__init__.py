"""GPU-vectorized robot RL environments. Importing this registers the tasks, and loads no engine, torch or USD."""

from isogym.tasks.registry import list_tasks, load_agent_cfg, load_task_cfg, register_installed_tasks, register_task
from isogym.tasks.shipped import register_shipped_tasks

__version__ = "0.2.0"
__all__ = ["list_tasks", "load_agent_cfg", "load_task_cfg", "register_task"]

register_shipped_tasks()
register_installed_tasks()  # last, because their packages import this one
