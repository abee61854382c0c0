"""A robot with a free joint, as MuJoCo describes it. Its "com-based" values are about its centre of mass."""

import functools
from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.envs import ObservationLayout
from isogym.math.device import RandomStream
from isogym.sim import PhysicsEvent
from isogym.tasks.gymnasium.env import GymnasiumEnv, noise, reset_joints

vec10 = wp.types.vector(10, float)


@wp.struct
class Links:
    poses: wp.array2d[wp.transform]
    velocities: wp.array2d[wp.spatial_vector]


@wp.func
def _link_centre(env: int, robot: ArticulationState, links: Links, body: int) -> wp.vec3:
    """From the root's origin."""
    pose = links.poses[env, body]
    return pose.p - links.poses[env, 0].p + wp.quat_rotate(pose.q, robot.body_com_pos_b[env, body])


@wp.func
def centre_of_mass(env: int, robot: ArticulationState, links: Links) -> wp.vec3:
    """From the root's origin."""
    moment, mass = wp.vec3(), float(0.0)
    for body in range(links.poses.shape[1]):
        moment += _link_centre(env, robot, links, body) * robot.body_mass[env, body]
        mass += robot.body_mass[env, body]
    return moment / mass


@wp.func
def cinert(env: int, robot: ArticulationState, links: Links, body: int, centre: wp.vec3) -> vec10:  # type: ignore[valid-type]
    """A link's inertia, its first moment and its mass."""
    arm, mass, own = _link_centre(env, robot, links, body) - centre, robot.body_mass[env, body], wp.mat33()
    for entry in range(9):
        own[entry // 3, entry % 3] = robot.body_inertia[env, body, entry]
    axes, moment = wp.quat_to_matrix(links.poses[env, body].q), arm * mass
    i = axes * own * wp.transpose(axes) + wp.identity(3, float) * wp.dot(arm, moment) - wp.outer(arm, moment)
    return vec10(i[0, 0], i[1, 1], i[2, 2], i[0, 1], i[0, 2], i[1, 2], moment[0], moment[1], moment[2], mass)


@wp.func
def cvel(env: int, robot: ArticulationState, links: Links, body: int, centre: wp.vec3) -> wp.spatial_vector:
    """A link's spin, and then its velocity."""
    velocity, spin = wp.spatial_top(links.velocities[env, body]), wp.spatial_bottom(links.velocities[env, body])
    return wp.spatial_vector(spin, velocity + wp.cross(spin, centre - _link_centre(env, robot, links, body)))


@wp.func
def cfrc_ext(
    env: int, robot: ArticulationState, links: Links, body: int, centre: wp.vec3, bounds: wp.vec2
) -> wp.spatial_vector:
    """The torque of a link's contacts, and then their force, each number within `bounds`."""
    force = robot.contact_force[env, body]
    torque = robot.contact_torque[env, body] + wp.cross(_link_centre(env, robot, links, body) - centre, force)
    wrench = wp.spatial_vector(torque, force)
    for entry in range(6):
        wrench[entry] = wp.clamp(wrench[entry], bounds[0], bounds[1])
    return wrench


@wp.func
def squared_contacts(env: int, robot: ArticulationState, links: Links, bounds: wp.vec2) -> float:
    centre, total = centre_of_mass(env, robot, links), float(0.0)
    for body in range(links.poses.shape[1]):
        total += wp.length_sq(cfrc_ext(env, robot, links, body, centre, bounds))
    return total


@wp.func
def reset(env: int, cfg: Any, robot: ArticulationState, rng: RandomStream, has_normal_speeds: bool) -> None:
    """Noise on MuJoCo's coordinates: a quaternion's four, the origin's velocity, and the spin in its own axes."""
    scale = cfg.reset_noise_scale
    reset_joints(env, robot, rng, scale, scale, has_normal_speeds)
    pose, speeds = robot.root_pose[env], wp.spatial_vector()
    for coordinate in range(7):
        pose[coordinate] = pose[coordinate] + noise(env, rng, scale, False)
    for coordinate in range(6):
        speeds[coordinate] = noise(env, rng, scale, has_normal_speeds)
    turn = wp.normalize(pose.q)
    spin, com = wp.quat_rotate(turn, wp.spatial_bottom(speeds)), wp.quat_rotate(turn, robot.body_com_pos_b[env, 0])
    robot.root_pose[env] = wp.transform(pose.p, turn)
    robot.root_velocity[env] = wp.spatial_vector(wp.spatial_top(speeds) + wp.cross(spin, com), spin)


@functools.cache
def observer(num_joints: int, hidden: int, sizes: tuple[int, ...]) -> Any:
    """Observes `qpos` but for the first `hidden`, `qvel`, and of these four the ones that have a size:

    `cinert`, `cvel`, the joints' `qfrc_actuator`, and `cfrc_ext`.
    """
    qvel = 7 + num_joints - hidden
    inertias, velocities, efforts, contacts, end = (qvel + 6 + num_joints + sum(sizes[:part]) for part in range(5))
    observation = wp.types.vector(end, float)

    @wp.func
    def observe(env: int, robot: ArticulationState, links: Links, contact_bounds: wp.vec2) -> observation:  # type: ignore[valid-type]
        pose, velocity, obs = robot.root_pose[env], robot.root_velocity[env], observation()
        spin, com = wp.spatial_bottom(velocity), wp.quat_rotate(pose.q, robot.body_com_pos_b[env, 0])
        at_origin, own_spin = wp.spatial_top(velocity) - wp.cross(spin, com), wp.quat_rotate_inv(pose.q, spin)
        for axis in range(wp.static(hidden), 3):
            obs[axis - hidden] = pose.p[axis]
        obs[3 - hidden] = pose.q[3]
        for axis in range(3):
            obs[4 - hidden + axis] = pose.q[axis]
            obs[qvel + axis] = at_origin[axis]
            obs[qvel + 3 + axis] = own_spin[axis]
        for joint in range(wp.static(num_joints)):
            obs[7 - hidden + joint] = robot.joint_pos[env, joint]
            obs[qvel + 6 + joint] = robot.joint_vel[env, joint]
            if wp.static(contacts > efforts):
                obs[efforts + joint] = robot.applied_effort[env, joint]
        centre = centre_of_mass(env, robot, links)
        for body in range(links.poses.shape[1]):
            if wp.static(velocities > inertias):
                inertia = cinert(env, robot, links, body, centre)
                for entry in range(10):
                    obs[inertias + 10 * body + entry] = inertia[entry]
            motion, wrench = (
                cvel(env, robot, links, body, centre),
                cfrc_ext(env, robot, links, body, centre, contact_bounds),
            )
            for entry in range(6):
                if wp.static(efforts > velocities):
                    obs[velocities + 6 * body + entry] = motion[entry]
                if wp.static(end > contacts):
                    obs[contacts + 6 * body + entry] = wrench[entry]
        return obs

    return observe


class FloatingEnv(GymnasiumEnv):
    has_normal_speeds = False
    """Whether a reset draws them from a normal distribution, and not a uniform one."""
    contact_bounds = wp.vec2(-wp.inf, wp.inf)
    """Of each number of `cfrc_ext`."""

    def _setup_scene(self) -> None:
        super()._setup_scene()
        self.sim.physics_manager.register_callback(self._ask_for_contacts, PhysicsEvent.MODEL_INIT)

    def _ask_for_contacts(self, _: object) -> None:
        self._require_robot(least_joints=1, floats=True)
        self.robot.contact_bodies.update(range(self.robot.num_bodies))
        for name in ("contact_force", "contact_normal_force", "contact_torque"):
            self.robot.data.allocate(name)

    def _observer(self) -> Any:
        """By the cfg's `exclude_` and `include_` fields."""
        cfg, joints, bodies = self.cfg, self.robot.num_joints, self.robot.num_bodies
        self.links = Links()
        self.links.poses, self.links.velocities = self.robot.data.body_link_pose_w.warp, self.robot.data.body_vel_w.warp
        hidden = 2 * vars(cfg)["exclude_current_positions_from_observation"]  # the Ant's cfg and the Humanoid's have it
        optional = {"cinert": 10 * bodies, "cvel": 6 * bodies, "qfrc_actuator": joints, "cfrc_ext": 6 * bodies}
        sizes = {name: size * getattr(cfg, f"include_{name}_in_observation", False) for name, size in optional.items()}
        self._sizes = {"qpos": 7 + joints - hidden, "qvel": 6 + joints} | sizes
        return observer(joints, hidden, tuple(sizes.values()))

    def observation_layout(self, group: str) -> list[ObservationLayout]:
        return [ObservationLayout(name, size) for name, size in self._sizes.items() if size]
