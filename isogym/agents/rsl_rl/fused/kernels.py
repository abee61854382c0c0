"""The kernels of one gradient step: `differentiate`, `weight_gradients`, `add_up` and `descend`.

A thread block takes 64 samples through every layer of one network, and back. Activations and their gradients pass
through two workspaces, `[sample, column]`, which stay in the L2 cache. Sizes come from a table, so one compilation
serves all networks. They count tiles of 64, which tells the compiler that every row is aligned. Nothing is added
atomically, so a step repeats bit for bit.

Products are in float16. bfloat16's rounding alone moves a policy with little noise by more than its `desired_kl`, which
pins the adaptive rate at its least. So that they fit, deltas are those of each sample's own loss times `DELTA_SCALE`.
"""

from typing import TypeAlias

import triton
import triton.language as tl

Pointer: TypeAlias = tl.tensor
Block: TypeAlias = tl.tensor
Number: TypeAlias = tl.tensor

TILE = tl.constexpr(64)
WIDE = tl.constexpr(128)
"""Hidden layers are padded to a multiple of this."""
CHUNK = tl.constexpr(1024)
"""Of the flat parameters, for each block of `add_up` and `descend`."""
ELU, RELU, TANH = tl.constexpr(0), tl.constexpr(1), tl.constexpr(2)
DELTA_SCALE = tl.constexpr(0.25)
_LARGEST = tl.constexpr(6e4)
_LOG_ROOT_TWO_PI = tl.constexpr(0.9189385332046727)


@triton.jit
def _store(places: Pointer, values: Block) -> None:
    """Within float16's range. One outlier among the observations would otherwise turn every weight to NaN."""
    tl.store(places, tl.clamp(values, -_LARGEST, _LARGEST, propagate_nan=tl.PropagateNan.ALL))


@triton.jit
def _layer(layers: Pointer, index: Number) -> tuple[Number, ...]:
    """Its input and output widths, where its weights and biases lie, and its input's and output's columns."""
    row = layers + 6 * index
    widths = tl.load(row) * TILE, tl.load(row + 1) * TILE
    places = tl.load(row + 2) * TILE, tl.load(row + 3) * TILE
    return widths[0], widths[1], places[0], places[1], tl.load(row + 4) * TILE, tl.load(row + 5) * TILE


@triton.jit
def _load_inputs(
    rows: Pointer,
    layers: Pointer,
    first: Number,
    observations: Pointer,
    samples: Block,
    is_live: Block,
    size: Number,
    mean: Pointer,
    scale: Pointer,
) -> None:
    """Normalised, into the first layer's columns. `rows` points at this block's rows of the activations."""
    width, _, _, _, column, _ = _layer(layers, first)
    for start in range(0, width, TILE):
        k = start + tl.arange(0, TILE)
        x = tl.load(observations + samples[:, None] * size + k[None, :], is_live[:, None] & (k < size)[None, :], 0.0)
        x = (x - tl.load(mean + k, k < size, 0.0)[None, :]) * tl.load(scale + k, k < size, 0.0)[None, :]
        _store(rows + column + k[None, :], x)


@triton.jit
def _affine(inputs: Pointer, width: Number, weights: Pointer, biases: Pointer, outputs: tl.constexpr) -> Block:
    n, k = tl.arange(0, outputs), tl.arange(0, TILE)
    total = tl.zeros((TILE, outputs), tl.float32)
    for start in range(0, width, TILE):
        x = tl.load(inputs + start + k[None, :])
        total = tl.dot(x, tl.load(weights + n[None, :] * width + start + k[:, None]), total)
    return total + tl.load(biases + n)[None, :]


@triton.jit
def _forward(
    rows: Pointer,
    layers: Pointer,
    first: Number,
    last: Number,
    weights: Pointer,
    parameters: Pointer,
    activation: tl.constexpr,
) -> Block:
    """The last layer's outputs, `[64 samples, 64]`."""
    for index in range(first, last):
        tl.debug_barrier()
        width, outputs, weight, bias, source, target = _layer(layers, index)
        for n in range(0, outputs, WIDE):
            y = _affine(rows + source, width, weights + weight + n * width, parameters + bias + n, WIDE)
            if activation == ELU:
                y = tl.where(y > 0, y, tl.exp(y) - 1)
            elif activation == RELU:
                y = tl.maximum(y, 0)
            else:
                y = 2 * tl.sigmoid(2 * y) - 1
            _store(rows + target + n + tl.arange(0, WIDE)[None, :], y)
    tl.debug_barrier()
    width, _, weight, bias, source, _ = _layer(layers, last)
    return _affine(rows + source, width, weights + weight, parameters + bias, TILE)


@triton.jit
def _backward(
    rows: Pointer,
    deltas: Pointer,
    layers: Pointer,
    first: Number,
    last: Number,
    weights: Pointer,
    activation: tl.constexpr,
) -> None:
    """From the last layer's deltas, the loss's gradients at each layer's outputs before their activation."""
    n, k = tl.arange(0, WIDE), tl.arange(0, TILE)
    for back in range(last - first):
        tl.debug_barrier()
        width, outputs, weight, _, source, target = _layer(layers, last - back)
        for column in range(0, width, WIDE):
            total = tl.zeros((TILE, WIDE), tl.float32)
            for start in range(0, outputs, TILE):
                w = tl.load(weights + weight + (start + k[:, None]) * width + column + n[None, :])
                total = tl.dot(tl.load(deltas + target + start + k[None, :]), w, total)
            y = tl.load(rows + source + column + n[None, :]).to(tl.float32)
            if activation == ELU:
                total *= tl.where(y > 0, 1.0, y + 1)
            elif activation == RELU:
                total = tl.where(y > 0, total, 0.0)
            else:
                total *= 1 - y * y
            _store(deltas + source + column + n[None, :], total)


@triton.jit(do_not_specialize=["count", "size", "outputs", "first", "last"])
def evaluate(
    results: Pointer, observations: Pointer, count: Number, size: Number, outputs: Number, mean: Pointer,
    scale: Pointer,
    layers: Pointer, first: Number, last: Number, weights: Pointer, parameters: Pointer, activations: Pointer,
    columns: Number, activation: tl.constexpr,
) -> None:  # fmt: skip
    """One network's `[count, outputs]` from `[count, size]` raw observations."""
    lanes = tl.arange(0, TILE)
    rows = activations + (tl.program_id(0) * TILE + lanes[:, None]).to(tl.int64) * columns
    for start in range(tl.program_id(0) * TILE, count, tl.num_programs(0) * TILE):
        samples = (start + lanes).to(tl.int64)
        tl.debug_barrier()
        _load_inputs(rows, layers, first, observations, samples, samples < count, size, mean, scale)
        y = _forward(rows, layers, first, last, weights, parameters, activation)
        is_kept = (samples < count)[:, None] & (lanes < outputs)[None, :]
        tl.store(results + samples[:, None] * outputs + lanes[None, :], y, is_kept)


@triton.jit(
    do_not_specialize=["batch", "copies", "stored", "actor_size", "critic_size", "outputs", "actor_last", "critic_last"]
)
def differentiate(
    order: Pointer, batch: Number, copies: Number, stored: Number,
    actor_observations: Pointer, actor_size: Number, actor_mean: Pointer, actor_scale: Pointer,
    critic_observations: Pointer, critic_size: Number, critic_mean: Pointer, critic_scale: Pointer,
    actions: Pointer, outputs: Number, old_means: Pointer, old_deviations: Pointer, old_log_prob: Pointer,
    advantages: Pointer, old_values: Pointer, returns: Pointer,
    deviations: Pointer, least_deviation: Number, clip: Number, value_clip: Number, value_weight: Number,
    entropy_weight: Number,
    layers: Pointer, actor_last: Number, critic_last: Number, weights: Pointer, parameters: Pointer,
    activations: Pointer, gradients: Pointer, columns: Number, sums: Pointer,
    activation: tl.constexpr,
) -> None:  # fmt: skip
    """The losses of a mini-batch, and their gradients at every layer. The grid is `[blocks of samples, 2 networks]`.

    The mini-batch is `batch` samples, named by `order`, and then each of their mirror images, which lie `stored`
    apart in the observations and actions. `sums[:, block]` takes the block's share of the means of the value loss, the
    surrogate loss, the negative entropy and the KL divergence.
    """
    block, blocks, lanes = tl.program_id(0), tl.num_programs(0), tl.arange(0, TILE)
    row = block * TILE + lanes
    is_live, is_original, share = row < batch * copies, row < batch, 1.0 / (batch * copies)
    original = tl.load(order + row % batch)
    sample = original + (row // batch).to(tl.int64) * stored
    offsets = row[:, None].to(tl.int64) * columns
    rows, deltas = activations + offsets, gradients + offsets
    is_actor = tl.program_id(1) == 0
    first, last = tl.where(is_actor, 0, actor_last + 1), tl.where(is_actor, actor_last, critic_last)
    if is_actor:
        _load_inputs(rows, layers, first, actor_observations, sample, is_live, actor_size, actor_mean, actor_scale)
    else:
        _load_inputs(rows, layers, first, critic_observations, sample, is_live, critic_size, critic_mean, critic_scale)
    y = _forward(rows, layers, first, last, weights, parameters, activation)
    _, _, _, _, _, target = _layer(layers, last)

    if is_actor:
        is_output = (lanes < outputs)[None, :]
        is_used = is_live[:, None] & is_output
        learned = tl.load(deviations + lanes[None, :], is_output, 1.0)
        sigma = tl.maximum(learned, least_deviation)
        z = tl.where(is_used, (tl.load(actions + sample[:, None] * outputs + lanes[None, :], is_used) - y) / sigma, 0.0)
        log_sigma = tl.where(is_output, tl.log(sigma) + _LOG_ROOT_TWO_PI, 0.0)
        log_ratio = tl.sum(-0.5 * z * z - log_sigma, 1) - tl.load(old_log_prob + original)
        ratio, advantage = tl.exp(tl.where(is_live, log_ratio, 0.0)), tl.load(advantages + original, is_live, 0.0)
        plain, clipped = advantage * ratio, advantage * tl.clamp(ratio, 1 - clip, 1 + clip)
        # d(loss)/d(log p), which is zero where the clipped term is the smaller. With z = (a - mean) / sigma,
        # d(log p)/d(mean) = z / sigma, and d(log p)/d(sigma) = (z^2 - 1) / sigma.
        pull = tl.where(plain <= clipped, -DELTA_SCALE * plain, 0.0)[:, None]
        of_entropy = tl.where(is_original, -DELTA_SCALE * entropy_weight * copies, 0.0)[:, None]
        of_sigma = tl.where(is_used & (learned >= least_deviation), (pull * (z * z - 1) + of_entropy) / sigma, 0.0)
        _store(deltas + target + lanes[None, :], pull * z / sigma)
        _store(deltas + target + TILE + lanes[None, :], of_sigma)

        is_compared = is_original[:, None] & is_output
        old_sigma = tl.load(old_deviations + lanes[None, :], is_output, 1.0)
        moved = (tl.load(old_means + original[:, None] * outputs + lanes[None, :], is_compared, 0.0) - y) / sigma
        spread = old_sigma * old_sigma / (sigma * sigma)
        divergence = tl.where(is_compared, 0.5 * (spread + moved * moved - 1 - tl.log(spread)), 0.0)
        tl.store(sums + blocks + block, -share * tl.sum(tl.minimum(plain, clipped)))
        tl.store(sums + 2 * blocks + block, -tl.sum(tl.where(is_compared, log_sigma + 0.5, 0.0)) / batch)
        tl.store(sums + 3 * blocks + block, tl.sum(divergence) / batch)
    else:
        value = tl.sum(tl.where((lanes == 0)[None, :], y, 0.0), 1)
        old, goal = tl.load(old_values + original), tl.load(returns + original)
        error, bounded = value - goal, old + tl.clamp(value - old, -value_clip, value_clip) - goal
        is_free = (tl.abs(value - old) <= value_clip) | (error * error >= bounded * bounded)
        slope = tl.where(is_live & is_free, 2 * DELTA_SCALE * value_weight * error, 0.0)
        _store(deltas + target + lanes[None, :], tl.where((lanes == 0)[None, :], slope[:, None], 0.0))
        tl.store(sums + block, share * tl.sum(tl.where(is_live, tl.maximum(error * error, bounded * bounded), 0.0)))
    _backward(rows, deltas, layers, first, last, weights, activation)


@triton.jit(do_not_specialize=["blocks"])
def weight_gradients(
    partials: Pointer,
    size: Number,
    tiles: Pointer,
    activations: Pointer,
    gradients: Pointer,
    columns: Number,
    blocks: Number,
) -> None:
    """`deltas.T @ inputs`, for a `[tile, share of the samples]` grid. A bias is a weight on a column of ones."""
    entry, lanes = tiles + 4 * tl.program_id(0), tl.arange(0, TILE)
    of_deltas, of_inputs = tl.load(entry) * TILE, tl.load(entry + 1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for block in range(tl.program_id(1), blocks, tl.num_programs(1)):
        rows = (lanes + block * TILE).to(tl.int64) * columns
        deltas = tl.load(gradients + rows[None, :] + of_deltas + lanes[:, None])
        total = tl.dot(deltas, tl.load(activations + rows[:, None] + of_inputs + lanes[None, :]), total)
    place, width = partials + tl.program_id(1) * size + tl.load(entry + 2) * TILE, tl.load(entry + 3) * TILE
    if width == 0:
        tl.store(place + lanes, tl.max(total, 1))  # its columns are all equal
    else:
        tl.store(place + lanes[:, None] * width + lanes[None, :], total)


@triton.jit
def add_up(
    gradient: Pointer, squares: Pointer, partials: Pointer, size: Number, scale: Number, shares: tl.constexpr
) -> None:
    at = tl.program_id(0) * CHUNK + tl.arange(0, CHUNK)
    total = tl.zeros((CHUNK,), tl.float32)
    for share in tl.static_range(shares):
        total += tl.load(partials + share * size + at)
    total *= scale
    tl.store(gradient + at, total)
    tl.store(squares + tl.program_id(0), tl.sum(total * total))


@triton.jit
def _sum(values: Pointer, first: Number, end: Number) -> Number:
    total = tl.zeros((CHUNK,), tl.float32)
    for start in range(first, end, CHUNK):
        at = start + tl.arange(0, CHUNK)
        total += tl.load(values + at, at < end, 0.0)
    return tl.sum(total)


@triton.jit(do_not_specialize=["actor_chunks", "blocks", "step"])
def descend(
    parameters: Pointer, weights: Pointer, gradient: Pointer, firsts: Pointer, seconds: Pointer, squares: Pointer,
    actor_chunks: Number, most_norm: Number,
    divergences: Pointer, blocks: Number, desired: Number, rates: Pointer, steps_before: Pointer, step: Number,
    least_critic_rate: Number, least_rate: Number, most_rate: Number, rate_factor: Number,
    first_decay: Number, second_decay: Number, epsilon: Number,
) -> None:  # fmt: skip
    """Clip each network's gradient, adapt the rate from `rates[step]` to `rates[step + 1]`, and take a step of Adam."""
    chunk = tl.program_id(0)
    is_actor = chunk < actor_chunks
    norm = tl.sqrt(
        _sum(squares, tl.where(is_actor, 0, actor_chunks), tl.where(is_actor, actor_chunks, tl.num_programs(0)))
    )
    rate, divergence = tl.load(rates + step), _sum(divergences, 0, blocks)
    if desired > 0:
        faster = tl.where(
            (divergence > 0) & (divergence < desired / 2), tl.minimum(rate * rate_factor, most_rate), rate
        )
        rate = tl.where(divergence > 2 * desired, tl.maximum(rate / rate_factor, least_rate), faster)
    if chunk == 0:
        tl.store(rates + step + 1, rate)
    rate = tl.where(is_actor, rate, tl.maximum(rate, least_critic_rate))

    at, count = chunk * CHUNK + tl.arange(0, CHUNK), tl.load(steps_before) + step + 1
    g = tl.load(gradient + at) * tl.minimum(most_norm / (norm + 1e-6), 1.0)
    first = first_decay * tl.load(firsts + at) + (1 - first_decay) * g
    second = second_decay * tl.load(seconds + at) + (1 - second_decay) * g * g
    scale = tl.sqrt(second / (1 - tl.exp(count * tl.log(second_decay)))) + epsilon
    value = tl.load(parameters + at) - rate * first / (1 - tl.exp(count * tl.log(first_decay))) / scale
    tl.store(firsts + at, first)
    tl.store(seconds + at, second)
    tl.store(parameters + at, value)
    tl.store(weights + at, value)
