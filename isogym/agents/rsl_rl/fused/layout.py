"""Where each parameter of an actor and a critic lies in one flat array, and each layer in the workspaces."""

from dataclasses import dataclass

from rsl_rl.models import MLPModel
from torch import Tensor, nn

from isogym.agents.rsl_rl.fused import kernels

TILE, WIDE, CHUNK = (each.value for each in (kernels.TILE, kernels.WIDE, kernels.CHUNK))


def rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@dataclass(frozen=True)
class Slot:
    """A parameter's place. Its rows are padded with zeros, whose gradients are zero too."""

    parameter: Tensor
    offset: int
    row_length: int

    def of(self, flat: Tensor) -> Tensor:
        strides = (self.row_length, 1)[-self.parameter.ndim :]
        return flat.as_strided(self.parameter.shape, strides, self.offset)


class Layout:
    """The tables count tiles. The workspaces' first tile of columns holds ones, for the biases' gradients."""

    def __init__(self, actor: MLPModel, critic: MLPModel) -> None:
        self.slots: list[Slot] = []
        self.layers: list[list[int]] = []
        """Of both networks, as `kernels._layer` reads them."""
        self.tiles: list[list[int]] = []
        """Of gradients: the columns of the deltas and of the inputs, the first parameter, and its row's length."""
        self.size, self.columns = 0, TILE
        self._add_network(actor)
        self._add_vector(actor.distribution.std_param, self._take_columns(TILE), TILE)
        self.actor_last, self.actor_size = len(self.layers) - 1, rounded_up(self.size, CHUNK)
        self.size = self.actor_size
        self._add_network(critic)
        self.size = rounded_up(self.size, CHUNK)

    def _take_columns(self, count: int) -> int:
        self.columns += count
        return self.columns - count

    def _add_network(self, model: MLPModel) -> None:
        linears = [each for each in model.mlp if isinstance(each, nn.Linear)]
        width = rounded_up(linears[0].in_features, TILE)
        source = self._take_columns(width)
        for linear in linears:
            outputs = TILE if linear is linears[-1] else rounded_up(linear.out_features, WIDE)
            weight, target = self.size, self._take_columns(outputs)
            self.slots.append(Slot(linear.weight, weight, width))
            self.size += outputs * width
            for row in range(0, outputs, TILE):
                for column in range(0, width, TILE):
                    self.tiles.append(_in_tiles(target + row, source + column, weight + row * width + column, width))
            self.layers.append(_in_tiles(width, outputs, weight, self.size, source, target))
            self._add_vector(linear.bias, target, outputs)
            width, source = outputs, target

    def _add_vector(self, parameter: nn.Parameter, column: int, length: int) -> None:
        self.slots.append(Slot(parameter, self.size, length))
        self.tiles += [_in_tiles(column + row, 0, self.size + row, 0) for row in range(0, length, TILE)]
        self.size += length


def _in_tiles(*sizes: int) -> list[int]:
    return [size // TILE for size in sizes]
