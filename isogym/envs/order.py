"""The order of a step."""

import functools

import warp as wp

from isogym.envs.buffers import ObservationBuffers
from isogym.envs.divergence import DivergenceGuard
from isogym.envs.hooks import HookStages
from isogym.envs.managers.warp_hooks import WarpHooks
from isogym.envs.protocol import Env
from isogym.envs.stages import Stage
from isogym.sim import PhysicsEvent, ProxyArray
from isogym.sim.capture import TorchBlock


def step_stages(env: Env, hooks: WarpHooks, task: HookStages, buffers: ObservationBuffers) -> list[Stage]:
    """From the actions to the next observations, in the order that `cfg.step_order` names."""
    done = hooks.episodes.done
    guard = DivergenceGuard(env.scene, hooks.actions, hooks.episodes.diverged, hooks.divergence_causes.notes)
    stages = [
        Stage("check actions", guard.issue_check_actions, ("actions",), ("actions", "diverged")),
        *task.actions(),
        *_physics(env, hooks, task, guard),
        *hooks.stages_of("count"),
        *task.dones(),
        *hooks.stages_of("mark"),
        *task.rewards(),
        *task.success(),
        *hooks.stages_of("advance"),
    ]
    moving_on = [*hooks.stages_of("commands"), *hooks.stages_of("intervals")]
    if hooks.first_cfg.step_order == "reset_first":
        before, after = [], [*hooks.stages_of("torch commands"), *moving_on]
        last = hooks.stages_of("remember")
    else:
        before = [*hooks.curriculum_stages(done), *hooks.stages_of("remember"), *moving_on]
        after, last = hooks.stages_of("torch commands"), []
    stages += [*before, *hooks.stages_of("close")]
    reset = reset_stages(env, task, done)
    finals = [buffers.final] if env.cfg.compute_final_obs else []
    if not (after or task.observes_in_torch):  # an env that goes on need only be observed once, before the resets
        observe_all = task.observations(lambda: [buffers.current, *finals])
        return [*stages, *observe_all, *reset, *task.observations(lambda: [buffers.current], done), *last]
    stages += task.observations(lambda: finals, done, is_dry=True) if finals else []
    stages += [*reset, *after, *task.observations(lambda: [buffers.current])]
    if finals:
        fill = functools.partial(_issue_other_finals, env, buffers, done, env.sim.zeros(dtype=wp.bool))
        stages.append(Stage("fill final_obs", fill, ("observations", "done"), ("final_obs",)))
    return stages + last


def reset_stages(env: Env, task: HookStages, envs: ProxyArray) -> list[Stage]:
    """Those that begin new episodes in these envs."""
    cameras = [Stage("render", env.scene.render, ("state",), ("images",))] if env.scene.sensors else []
    return [*task.reset(envs), *cameras]


def _physics(env: Env, hooks: WarpHooks, task: HookStages, guard: DivergenceGuard) -> list[Stage]:
    sim, scene = env.sim, env.scene

    def issue_physics() -> None:
        scene.write_data_to_sim()
        sim.issue_step()

    step = [Stage("physics", issue_physics, ("targets", "state"), ("state",))]
    if has_callbacks := bool(sim.physics_manager.step_callbacks()):
        step = [_callbacks(env, PhysicsEvent.PRE_PHYSICS_STEP), *step, _callbacks(env, PhysicsEvent.POST_PHYSICS_STEP)]
    reads_between = has_callbacks or "_apply_action" in task.overridden or hooks.provides("apply_action")
    apply, stages = task.apply(), list[Stage]()
    again = apply if reads_between else hooks.stages_of("apply again")
    if hooks.first_cfg.updates_once_a_step:
        again, reads_between = [], has_callbacks
    for left in reversed(range(hooks.first_cfg.decimation)):
        stages += (again if stages else apply + hooks.stages_of("begin physics")) + step
        if not left:
            stages += hooks.stages_of("end physics")
            stages.append(Stage("check state", guard.issue_check_state, ("state",), ("state", "diverged")))
        update = functools.partial(scene.update, env.physics_dt, refresh=reads_between or not left, render=not left)
        stages.append(Stage("sensors", update, ("state",), ("sensors",)))
    return stages


def _callbacks(env: Env, event: PhysicsEvent) -> Stage:
    call = functools.partial(env.sim.physics_manager.dispatch_event, event, env.physics_dt)
    block = TorchBlock(env.sim.dispatcher, f"{event.name} callbacks", call, eager="it runs step callbacks")
    return Stage.of(block, ("state",))


@wp.func(inline=True)
def _goes_on(env: int, done: wp.array[wp.bool]) -> bool:
    return not done[env]


def _issue_other_finals(env: Env, buffers: ObservationBuffers, done: ProxyArray, others: ProxyArray) -> None:
    env.sim.dispatcher.run(_goes_on, done, outputs=[others])
    buffers.current.issue_copy(buffers.final, others)
