"""Gymnasium's MuJoCo tasks, version 5, on the model files of the installed Gymnasium."""
