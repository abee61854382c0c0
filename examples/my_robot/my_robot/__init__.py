"""Every `import isogym` runs this, so it only names its tasks."""

import isogym

isogym.register_task("Pup-Walk-v0", cfg="my_robot.walk:env_cfg", rsl_rl_cfg="my_robot.walk:ppo_cfg")
