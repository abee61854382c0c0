"""`CapturedPPO`, with its networks, losses and optimiser in four kernels for each gradient step."""

import math
from typing import Any

import torch
from rsl_rl.models import MLPModel
from tensordict import TensorDict
from torch import Tensor, nn

from isogym.agents.ranks import average
from isogym.agents.rsl_rl.captured_ppo import RATES, CapturedPPO
from isogym.agents.rsl_rl.fused import kernels
from isogym.agents.rsl_rl.fused.layout import CHUNK, TILE, Layout, rounded_up
from isogym.errors import UnsupportedError

_ACTIVATIONS = {nn.ELU: kernels.ELU, nn.ReLU: kernels.RELU, nn.Tanh: kernels.TANH}
_BLOCKS_TO_FILL_A_GPU, _MOST_SHARES = 1024, 16


class FusedPPO(CapturedPPO):
    """The models' parameters and Adam's moments become views of flat arrays, so checkpoints are rsl_rl's own."""

    least_critic_rate = 0.0
    half_type: torch.dtype | None = None
    """Of the products. By default, float32 where Triton's interpreter runs the kernels on a CPU."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._require_support()
        self._layout = layout = Layout(self.actor, self.critic)
        half = self.half_type or (torch.float16 if self._rate.is_cuda else torch.float32)
        self._activation = _ACTIVATIONS[type(self.actor.mlp[1])]
        batch = self._copies() * -(-self.storage.values.numel() // self.num_mini_batches)
        wanted = min(_BLOCKS_TO_FILL_A_GPU / len(layout.tiles), batch / TILE, _MOST_SHARES)
        self._shares = 2 ** int(math.log2(max(wanted, 1)))
        """Each weight's gradient is summed over this many parts of a mini-batch, side by side."""
        with torch.device(self.device):
            self._parameters, self._gradient, self._firsts, self._seconds = (torch.zeros(layout.size) for _ in range(4))
            self._weights, self._steps = torch.zeros(layout.size, dtype=half), torch.zeros(())
            self._layers, self._tiles = (
                torch.tensor(each, dtype=torch.int32) for each in (layout.layers, layout.tiles)
            )
            self._partials, self._squares = torch.zeros(self._shares, layout.size), torch.zeros(layout.size // CHUNK)
            self._activations = self._deltas = torch.zeros(0, layout.columns, dtype=half)
            # Each network's inputs are `(raw - mean) * scale`.
            sizes = {model: model.mlp[0].in_features for model in (self.actor, self.critic)}
            self._normalisers = {model: (torch.zeros(size), torch.ones(size)) for model, size in sizes.items()}
        for slot in layout.slots:
            slot.parameter.data = slot.of(self._parameters).copy_(slot.parameter.detach())
        self._adopt_moments()
        self._reserve(max(self.storage.num_envs, batch))

    def _require_support(self) -> None:
        models, distribution = (self.actor, self.critic), self.actor.distribution
        activations = {type(each) for model in models for each in model.mlp} - {nn.Linear}
        obstacles = {
            "a model other than MLPModel": any(type(model) is not MLPModel for model in models),
            "an activation other than one of elu, relu and tanh": len(activations) != 1
            or activations - {*_ACTIVATIONS},
            f"more than {TILE} actions": self.storage.actions.shape[-1] > TILE,
            "a deviation that is fixed or kept as its logarithm": distribution.std_type != "scalar"
            or not distribution.std_param.requires_grad,
            "normalize_advantage_per_mini_batch": self.normalize_advantage_per_mini_batch,
            "a mirror loss": self._action_images is not None,
        }
        if found := [name for name, present in obstacles.items() if present]:
            raise UnsupportedError(f"The fused runner cannot train with {' or '.join(found)}.")

    def _copies(self) -> int:
        """Of each sample, its mirror images included."""
        return len(self.augmented()[1]) // self.storage.values.numel() if self.is_symmetric else 1

    def _reserve(self, samples: int) -> None:
        if len(self._activations) < samples:
            self._activations, self._deltas = self._activations.new_zeros(
                2, rounded_up(samples, TILE), self._layout.columns
            )
            self._activations[:, :TILE] = 1

    def _adopt_moments(self) -> None:
        """Make Adam's state views of the flat arrays, with the values that it has, if any."""
        for slot in self._layout.slots:
            views = {"step": self._steps, "exp_avg": slot.of(self._firsts), "exp_avg_sq": slot.of(self._seconds)}
            for name, value in self.optimizer.state.get(slot.parameter, {}).items():
                views[name].copy_(value)
            self.optimizer.state[slot.parameter] = views

    def prepare(self) -> None:
        self._weights.copy_(self._parameters)
        for model, (mean, scale) in self._normalisers.items():
            if model.obs_normalization:
                mean.copy_(model.obs_normalizer._mean[0])
                torch.reciprocal(model.obs_normalizer._std[0] + model.obs_normalizer.eps, out=scale)

    def _inputs(self, model: MLPModel, observations: TensorDict) -> tuple[Any, ...]:
        groups = [observations[group] for group in model.obs_groups]
        joined = (groups[0] if len(groups) == 1 else torch.cat(groups, dim=-1)).contiguous()
        return joined, joined.shape[-1], *self._normalisers[model]

    def _output(self, model: MLPModel, observations: TensorDict) -> Tensor:
        (inputs, size, *normaliser), layout = self._inputs(model, observations), self._layout
        results = inputs.new_empty(len(inputs), model.mlp[-1].out_features)
        first, last = (0, layout.actor_last) if model is self.actor else (layout.actor_last + 1, len(layout.layers) - 1)
        blocks = min(rounded_up(len(inputs), TILE), len(self._activations)) // TILE
        kernels.evaluate[(blocks,)](
            *(results, inputs, len(inputs), size, results.shape[1], *normaliser, self._layers, first, last),
            *(self._weights, self._parameters, self._activations, layout.columns, self._activation),
        )
        return results

    def _descend_all(self, order: Tensor, parts: list[slice], observations: TensorDict, actions: Tensor) -> Tensor:
        storage, layout, stored = self.storage, self._layout, self.storage.values.numel()
        batches = [order[part] for part in parts]
        copies, steps = len(actions) // stored, self.num_learning_epochs * len(batches)
        self._reserve(most := copies * max(map(len, batches)))
        blocks = rounded_up(most, TILE) // TILE
        sums, rates = self._rate.new_empty(steps, 4, blocks), self._rate.repeat(steps + 1)
        inputs = (*self._inputs(self.actor, observations), *self._inputs(self.critic, observations))
        targets = (storage.actions_log_prob, storage.advantages, storage.values, storage.returns)
        distribution, workspaces = self.actor.distribution, (self._activations, self._deltas, layout.columns)
        value_clip = self.clip_param if self.use_clipped_value_loss else math.inf
        weights = map(float, (self.clip_param, value_clip, self.value_loss_coef, self.entropy_coef))
        samples = (*inputs, actions.contiguous(), actions.shape[1], *storage.distribution_params, *targets)
        losses = (distribution.std_param, distribution.std_range[0], *weights)
        networks = (self._layers, layout.actor_last, len(layout.layers) - 1, self._weights, self._parameters)
        desired = float(self.desired_kl or 0) if self.schedule == "adaptive" else 0.0
        adam = self.optimizer.param_groups[0]
        for step, batch in enumerate(batches * self.num_learning_epochs):
            kernels.differentiate[blocks, 2](
                batch,
                len(batch),
                copies,
                stored,
                *samples,
                *losses,
                *networks,
                *workspaces,
                sums[step],
                self._activation,
            )
            kernels.weight_gradients[len(layout.tiles), self._shares](
                self._partials, layout.size, self._tiles, *workspaces, blocks
            )
            chunks = (layout.size // CHUNK,)
            scale = 1 / (kernels.DELTA_SCALE.value * copies * len(batch))
            kernels.add_up[chunks](self._gradient, self._squares, self._partials, layout.size, scale, self._shares)
            if self.is_multi_gpu:
                self._share(sums[step, 3])
            kernels.descend[chunks](
                *(self._parameters, self._weights, self._gradient, self._firsts, self._seconds, self._squares),
                *(layout.actor_size // CHUNK, float(self.max_grad_norm), sums[step, 3], blocks, desired),
                *(rates, self._steps, step, self.least_critic_rate, *RATES, self.rate_factor),
                *(*adam["betas"], adam["eps"]),
            )
        self._rate.copy_(rates[-1])
        self._steps += steps
        with torch.no_grad():
            distribution.update(storage.distribution_params[0][0])  # for the deviation that is logged
        return sums[:, :3].sum(2).mean(0)

    def broadcast_parameters(self) -> None:
        for each in (self._parameters, *self.actor.buffers(), *self.critic.buffers()):
            torch.distributed.broadcast(each, src=0)

    def _share(self, divergences: Tensor) -> None:
        """Each rank takes the means over all ranks."""
        shared = average(torch.cat([self._gradient, divergences]))
        divergences.copy_(shared[len(self._gradient) :])
        kernels.add_up[(len(self._squares),)](self._gradient, self._squares, shared, len(self._gradient), 1.0, 1)

    def save(self) -> dict[str, Any]:
        """Each tensor with memory of its own, as the stock optimiser updates them one by one."""
        return _separated(super().save())

    def load(self, loaded_dict: dict[str, Any], load_cfg: dict[str, Any] | None, strict: bool) -> bool:
        resumes = super().load(loaded_dict, load_cfg, strict)
        self._adopt_moments()
        return resumes


def _separated(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _separated(value) for key, value in state.items()}
    return state.clone(memory_format=torch.contiguous_format) if isinstance(state, Tensor) else state
