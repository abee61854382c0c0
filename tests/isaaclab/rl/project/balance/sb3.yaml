seed: 1
n_timesteps: 192
policy: MlpPolicy
n_steps: 12
n_minibatches: 2
n_epochs: 2
gamma: 0.99
learning_rate: lin_0.001
normalize_input: true
policy_kwargs: {activation_fn: nn.ELU, net_arch: [16]}
device: "cuda:0"
