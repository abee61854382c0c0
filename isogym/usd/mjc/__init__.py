"""What UsdPhysics has no schema for, in the form of MuJoCo's USD schemas. What those lack too is under `isogym:`."""
