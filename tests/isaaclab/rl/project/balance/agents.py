from isaaclab.utils import configclass
from isaaclab_rl.rsl_rl import RslRlMLPModelCfg, RslRlOnPolicyRunnerCfg, RslRlPpoActorCriticCfg, RslRlPpoAlgorithmCfg


@configclass
class RunnerCfg(RslRlOnPolicyRunnerCfg):
    num_steps_per_env = 12
    max_iterations = 2
    save_interval = 50
    experiment_name = "balance"
    algorithm = RslRlPpoAlgorithmCfg(
        num_learning_epochs=2,
        num_mini_batches=2,
        learning_rate=1e-3,
        schedule="adaptive",
        gamma=0.99,
        lam=0.95,
        entropy_coef=0.01,
        desired_kl=0.01,
        max_grad_norm=0.1,
        value_loss_coef=1.0,
        use_clipped_value_loss=True,
        clip_param=0.2,
    )


@configclass
class OldRunnerCfg(RunnerCfg):
    empirical_normalization = True
    policy = RslRlPpoActorCriticCfg(
        init_noise_std=0.7, actor_hidden_dims=[16, 8], critic_hidden_dims=[12], activation="elu"
    )


@configclass
class NewRunnerCfg(RunnerCfg):
    obs_groups = {"actor": ["policy"], "critic": ["policy", "critic"]}
    actor = RslRlMLPModelCfg(
        hidden_dims=[16], activation="elu", distribution_cfg=RslRlMLPModelCfg.GaussianDistributionCfg(init_std=0.7)
    )
    critic = RslRlMLPModelCfg(hidden_dims=[12], activation="elu")
