"""Isaac Lab's recorders of demonstrations. A project may import them, but no env takes one."""

from isogym.isaaclab.unsupported import refused, refused_cfg

_ADVICE = "Set cfg.recorders to None, and save what step() returns, or scene.get_state()."

InitialStateRecorder = refused("InitialStateRecorder", _ADVICE)
InitialStateRecorderCfg = refused_cfg("InitialStateRecorderCfg", _ADVICE)
PostStepStatesRecorder = refused("PostStepStatesRecorder", _ADVICE)
PostStepStatesRecorderCfg = refused_cfg("PostStepStatesRecorderCfg", _ADVICE)
PreStepActionsRecorder = refused("PreStepActionsRecorder", _ADVICE)
PreStepActionsRecorderCfg = refused_cfg("PreStepActionsRecorderCfg", _ADVICE)
PreStepFlatPolicyObservationsRecorder = refused("PreStepFlatPolicyObservationsRecorder", _ADVICE)
PreStepFlatPolicyObservationsRecorderCfg = refused_cfg("PreStepFlatPolicyObservationsRecorderCfg", _ADVICE)
PostStepProcessedActionsRecorder = refused("PostStepProcessedActionsRecorder", _ADVICE)
PostStepProcessedActionsRecorderCfg = refused_cfg("PostStepProcessedActionsRecorderCfg", _ADVICE)
ActionStateRecorderManagerCfg = refused_cfg("ActionStateRecorderManagerCfg", _ADVICE)
