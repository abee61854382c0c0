from isogym.backends.newton import NewtonCfg
from isogym.testing.surfaces import SurfaceContract


class TestSurfaces(SurfaceContract):
    physics = NewtonCfg()
