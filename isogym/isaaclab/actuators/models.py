"""The actuators' classes, for projects to subclass."""


class ActuatorBase:
    is_implicit_model = False


class ImplicitActuator(ActuatorBase):
    is_implicit_model = True


class IdealPDActuator(ActuatorBase): ...


class DCMotor(IdealPDActuator): ...


class DelayedPDActuator(IdealPDActuator): ...


class RemotizedPDActuator(DelayedPDActuator): ...


class ActuatorNetLSTM(DCMotor): ...


class ActuatorNetMLP(DCMotor): ...


__all__ = [name for name in dir() if name[0].isupper()]
