"""Times one of isogym's tasks.

python benchmarks/contenders/isogym_env.py TASK NUM_ENVS DEVICE [physics=NAME] [env.PATH=VALUE ...]
"""

import sys

from timing import time_env

from isogym.tasks.launch import Launch

if __name__ == "__main__":
    task, num_envs, device, *tokens = sys.argv[1:]
    with Launch(task, num_envs=int(num_envs), device=device, seed=0).with_tokens(tokens).make_env() as env:
        time_env(env, device)
