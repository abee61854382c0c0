"""An inertial measurement unit."""

from dataclasses import dataclass

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, frame_motion
from isogym.configs import configclass
from isogym.sensors.mounted import MountedSensor, MountedSensorCfg
from isogym.sim import FactoryBase, ProxyArray


@configclass
class ImuCfg(MountedSensorCfg):
    """An ideal gyroscope and accelerometer, at the body, site or merged link that `prim_path` names."""

    class_type = "isogym.sensors:Imu"


@wp.struct
class ImuState:
    """An IMU's arrays, as Warp functions take them. `ImuData` describes `quat_w`, `ang_vel_b` and `lin_acc_b`."""

    body: int
    """The body that carries it."""
    offset: wp.transform
    """Its pose on that body."""
    velocity_before: wp.array[wp.vec3]
    """Its velocity just ahead of the step, m/s, so that a push or a reset shows as no acceleration."""
    quat_w: wp.array[wp.quat]
    ang_vel_b: wp.array[wp.vec3]
    lin_acc_b: wp.array[wp.vec3]


@dataclass(frozen=True)
class ImuData:
    """An IMU's readings. `_b` means the sensor's own frame."""

    quat_w: ProxyArray
    """`[N, 4]`: its orientation in the world, xyzw."""
    ang_vel_b: ProxyArray
    """`[N, 3]`: its angular velocity, rad/s."""
    lin_acc_b: ProxyArray
    """`[N, 3]`: what an accelerometer reads over the last physics step, m/s²: g upward at rest, and 0 in free fall."""


@wp.func(inline=True)
def _refresh(env: int, robot: ArticulationState, origins: wp.array[wp.vec3], tree: Tree, imu: ImuState) -> None:
    motion = frame_motion(env, robot, tree, imu.body, imu.offset)
    imu.quat_w[env] = motion.pose.q
    imu.ang_vel_b[env] = wp.quat_rotate_inv(motion.pose.q, motion.spin)


@wp.func(inline=True)
def _before_step(env: int, robot: ArticulationState, tree: Tree, imu: ImuState) -> None:
    imu.velocity_before[env] = frame_motion(env, robot, tree, imu.body, imu.offset).velocity


@wp.func(inline=True)
def _read(env: int, robot: ArticulationState, tree: Tree, imu: ImuState, dt: float) -> None:
    motion = frame_motion(env, robot, tree, imu.body, imu.offset)
    acceleration = (motion.velocity - imu.velocity_before[env]) / dt
    imu.lin_acc_b[env] = wp.quat_rotate_inv(motion.pose.q, acceleration - robot.gravity[env])


@wp.func(inline=True)
def _clear(env: int, imu: ImuState) -> None:
    imu.lin_acc_b[env] = wp.vec3()


class Imu(FactoryBase, MountedSensor):
    """An inertial measurement unit without noise or bias. Its `data` is an `ImuData`."""

    saved_fields = ("lin_acc_b",)
    held_fields = ("quat_w", "ang_vel_b")

    def _allocate(self, body_ids: wp.array) -> ImuData:
        self.state, tree = ImuState(), self.asset.data.tree
        self.state.body, self.state.offset = self.row, self.mount * self.cfg.offset.transform()
        arrays = self._zeros(quat_w=(), ang_vel_b=(), lin_acc_b=())
        self._zeros(velocity_before=())
        self._keep_fresh(self.asset, _refresh, tree, self.state)
        self.sim.before_step.append(lambda: self.sim.dispatcher.run(_before_step, self.asset.state, tree, self.state))
        return ImuData(**arrays)

    def issue_update(self, dt: float) -> None:
        self.sim.dispatcher.run(
            _read, self.asset.state, self.asset.data.tree, self.state, self.sim.cfg.dt, where=self._due
        )

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        self.sim.dispatcher.run(_clear, self.state, where=envs)
