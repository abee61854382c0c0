"""What a camera draws at random at each reset: its pose and lens, and its env's colours, textures and lights."""

import warp as wp

from isogym.configs import to_dict
from isogym.math.device import RandomStream, pose_from_xyz_rpy, uniform
from isogym.rendering import View
from isogym.rendering.lights import Lights
from isogym.rendering.textures import OWN_LOOK
from isogym.sensors.camera_cfg import CameraRandomizationCfg, LightRandomizationCfg, TextureRandomizationCfg
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import table


@wp.func(inline=True)
def _between(env: int, rng: RandomStream, least: wp.vec3, most: wp.vec3) -> wp.vec3:
    drawn = wp.vec3()
    for axis in range(3):
        drawn[axis] = uniform(env, rng, wp.vec2(least[axis], most[axis]))
    return drawn


@wp.func(inline=True)
def _shake(
    env: int, rng: RandomStream, offset: wp.array[wp.transform], nominal: wp.transform, most: wp.spatial_vector
) -> None:
    draws = wp.spatial_vector()
    for axis in range(6):
        draws[axis] = uniform(env, rng, wp.vec2(-most[axis], most[axis]))
    offset[env] = nominal * pose_from_xyz_rpy(draws)


@wp.func(inline=True)
def _change_lens(env: int, rng: RandomStream, view: View, factors: wp.vec2, most: wp.vec2) -> None:
    drawn = _between(env, rng, wp.vec3(-most[0], -most[1], factors[0]), wp.vec3(most[0], most[1], factors[1]))
    focal = view.focal_length * drawn[2]
    centre = 0.5 * wp.vec2(float(view.width), float(view.height)) + view.principal_offset + wp.vec2(drawn[0], drawn[1])
    view.intrinsics[env] = wp.mat33(focal[0], 0.0, centre[0], 0.0, focal[1], centre[1], 0.0, 0.0, 1.0)


@wp.func(inline=True)
def _paint(
    env: int, rng: RandomStream, colors: wp.array2d[wp.vec3], visuals: wp.array[int], least: wp.vec3, most: wp.vec3
) -> None:
    color = _between(env, rng, least, most)
    for index in range(visuals.shape[0]):
        colors[env, visuals[index]] = color


@wp.struct
class _TextureDraws:
    image: wp.array2d[int]
    placement: wp.array2d[wp.vec4]
    first: int
    count: int
    size: wp.vec2
    rotation: wp.vec2
    probability: float


@wp.func(inline=True)
def _cover(env: int, rng: RandomStream, draws: _TextureDraws, visuals: wp.array[int]) -> None:
    image = draws.first + wp.min(int(uniform(env, rng, wp.vec2(0.0, float(draws.count)))), draws.count - 1)
    size, turn = uniform(env, rng, draws.size), uniform(env, rng, draws.rotation)
    shares = _between(env, rng, wp.vec3(0.0), wp.vec3(1.0))
    for index in range(visuals.shape[0]):
        draws.image[env, visuals[index]] = wp.where(shares[2] < draws.probability, image, OWN_LOOK)
        draws.placement[env, visuals[index]] = wp.vec4(wp.cos(turn) / size, wp.sin(turn) / size, shares[0], shares[1])


@wp.struct
class _LightDraws:
    nominal: wp.array[wp.mat33]
    """Each light's position, direction and strength, as rows."""
    nominal_ambient: wp.vec3
    position: wp.array2d[wp.vec3]
    direction: wp.array2d[wp.vec3]
    strength: wp.array2d[wp.vec3]
    ambient: wp.array[wp.vec3]
    sky_color: wp.array[wp.vec3]
    most_move: float
    most_turn: float
    most_tint: float
    intensity_factor: wp.vec2
    ambient_factor: wp.vec2
    least_sky: wp.vec3
    most_sky: wp.vec3


@wp.func(inline=True)
def _dimmed(env: int, rng: RandomStream, strength: wp.vec3, factors: wp.vec2, most_tint: float) -> wp.vec3:
    tint = _between(env, rng, wp.vec3(1.0 - most_tint), wp.vec3(1.0 + most_tint))
    return wp.cw_mul(strength, tint) * uniform(env, rng, factors)


@wp.func(inline=True)
def _within_cone(env: int, rng: RandomStream, axis: wp.vec3, angle: float) -> wp.vec3:
    """A unit vector, evenly over the cap around `axis`."""
    along = uniform(env, rng, wp.vec2(wp.cos(wp.min(angle, wp.pi)), 1.0))
    aside = wp.normalize(
        wp.cross(axis, wp.where(wp.abs(axis[0]) < 0.5, wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0)))
    )
    around = wp.quat_from_axis_angle(axis, uniform(env, rng, wp.vec2(0.0, wp.tau)))
    return axis * along + wp.quat_rotate(around, aside) * wp.sqrt(wp.max(1.0 - along * along, 0.0))


@wp.func(inline=True)
def _relight(env: int, rng: RandomStream, draws: _LightDraws) -> None:
    for index in range(draws.nominal.shape[0]):
        nominal, move = draws.nominal[index], wp.vec3(draws.most_move)
        draws.position[env, index] = nominal[0] + _between(env, rng, -move, move)
        draws.direction[env, index] = _within_cone(env, rng, nominal[1], draws.most_turn)
        draws.strength[env, index] = _dimmed(env, rng, nominal[2], draws.intensity_factor, draws.most_tint)
    draws.ambient[env] = _dimmed(env, rng, draws.nominal_ambient, draws.ambient_factor, draws.most_tint)
    draws.sky_color[env] = _between(env, rng, draws.least_sky, draws.most_sky)


def _texture_draws(sim: SimulationContext, cfg: TextureRandomizationCfg) -> _TextureDraws:
    draws, textures = _TextureDraws(), sim.render_context.textures
    images = textures.add(cfg.bank)
    draws.image, draws.placement = textures.image.warp, textures.placement.warp
    draws.first, draws.count, draws.probability = images.start, len(images), cfg.probability
    draws.size, draws.rotation = wp.vec2(*cfg.size), wp.vec2(*cfg.rotation)
    return draws


def _light_draws(lights: Lights, cfg: LightRandomizationCfg, device: str) -> _LightDraws:
    draws, nominal = _LightDraws(), lights.nominal
    draws.nominal = table([[each.position, each.direction, each.strength] for each in nominal.lights], wp.mat33, device)
    draws.nominal_ambient = wp.vec3(nominal.ambient)
    for name, array in lights.saved_arrays().items():
        setattr(draws, name, array.warp)
    draws.most_move, draws.most_turn, draws.most_tint = cfg.position, cfg.direction, cfg.tint
    draws.intensity_factor, draws.ambient_factor = wp.vec2(*cfg.intensity), wp.vec2(*cfg.ambient)
    draws.least_sky, draws.most_sky = map(wp.vec3, cfg.sky_color or [nominal.sky_color] * 2)
    return draws


class Randomizer:
    """Only what the cfg varies is drawn, so an unused range takes no numbers from an env's stream."""

    def __init__(
        self, sim: SimulationContext, cfg: CameraRandomizationCfg, view: View, nominal: wp.transform, offset: wp.array
    ) -> None:
        """`offset` takes each env's pose of the camera on its mount, which varies around `nominal`."""
        context, self._sim, self._calls = sim.render_context, sim, list[tuple[object, ...]]()

        def visuals(path: str) -> wp.array:
            return table(context.colors.find(path), int, sim.device)

        if any(most := (*cfg.position, *cfg.rotation)):
            self._calls.append((_shake, offset, nominal, wp.spatial_vector(*most)))
        for path, bounds in cfg.colors.items():
            self._calls.append((_paint, context.colors.values, visuals(path), *(wp.vec3(*each) for each in bounds)))
        self.varies_lens = tuple(cfg.focal_length) != (1, 1) or any(cfg.principal_point)
        if self.varies_lens:
            self._calls.append((_change_lens, view, wp.vec2(*cfg.focal_length), wp.vec2(*cfg.principal_point)))
        if covered := [visuals(path) for path in cfg.textures.prim_paths]:
            draws = _texture_draws(sim, cfg.textures)
            self._calls += [(_cover, draws, each) for each in covered if draws.count]
        if to_dict(cfg.lights) != to_dict(LightRandomizationCfg()):
            self._calls.append((_relight, _light_draws(context.lights, cfg.lights, sim.device)))

    def issue(self, envs: ProxyArray) -> None:
        """Draw anew in these envs."""
        for function, *arguments in self._calls:
            self._sim.dispatcher.run(function, self._sim.rng, *arguments, where=envs)
