seed: 1
models:
  separate: true
  policy:
    class: GaussianMixin
    network: [{name: net, input: OBSERVATIONS, layers: [16], activations: elu}]
    output: ACTIONS
  value:
    class: DeterministicMixin
    network: [{name: net, input: STATES, layers: [16], activations: elu}]
    output: ONE
memory: {class: RandomMemory, memory_size: -1}
agent:
  class: PPO
  rollouts: 12
  learning_epochs: 2
  mini_batches: 2
  experiment: {directory: balance, experiment_name: "", write_interval: 12, checkpoint_interval: 12}
trainer: {class: SequentialTrainer, timesteps: 24, environment_info: log, disable_progressbar: true}
