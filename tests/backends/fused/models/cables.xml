<!-- Spatial tendons, armature, muscles, adhesion, listed pairs, and a leashed body that stands on a cylinder and a foil. -->
<mujoco>
  <compiler angle="radian"/>
  <option integrator="implicitfast" timestep="0.002" cone="elliptic" impratio="3"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <joint axis="0 1 0" damping="0.02" armature="0.002"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="5 5 1" conaffinity="1"/>
    <site name="roof" pos="-0.1 0.02 1.05"/>
    <site name="beam" pos="0.3 0.2 1.3"/>
    <geom name="drum" type="cylinder" size="0.07 0.1" pos="0 0 1" euler="1.4 0 0.1"/>
    <site name="over" pos="0 0 1.2"/>
    <body name="upper" pos="0 0 1">
      <joint name="hip"/>
      <joint name="yaw" axis="0 0 1" stiffness="1"/>
      <geom type="capsule" size="0.02" fromto="0 0 0 0.3 0 0"/>
      <site name="origin" pos="0.12 0.01 0.02"/>
      <geom name="knee" size="0.05" pos="0.3 0 0"/>
      <site name="under" pos="0.3 0 -0.1"/>
      <geom name="ring" type="cylinder" size="0.02 0.02" pos="0.25 0 -0.08" euler="1.5 0 0"/>
      <site name="within" pos="0.25 0 -0.08"/>
      <body name="lower" pos="0.3 0 0">
        <joint name="knee"/>
        <geom type="capsule" size="0.02" fromto="0 0 0 0.25 0 0"/>
        <site name="insertion" pos="0.12 -0.01 0.02"/>
        <site name="end" pos="0.25 0 0"/>
      </body>
    </body>
    <body name="bob" pos="0.5 0.1 0.7">
      <freejoint/>
      <geom type="box" size="0.03 0.05 0.02" pos="0.01 0 -0.02"/>
      <site name="eye" pos="0 0 0.02"/>
    </body>
    <body name="sucker" pos="1 0 0.052">
      <freejoint/>
      <geom name="pad" size="0.05" contype="1" gap="0.02"/>
    </body>
    <body name="puck" pos="1.098 0 0.049">
      <freejoint/>
      <geom name="puck" size="0.05"/>
    </body>
    <body name="ghost" pos="2 0 0.02">
      <freejoint/>
      <geom type="box" size="0.03 0.05 0.08" pos="0.02 0.01 0" contype="2" conaffinity="2"/>
      <geom type="cylinder" size="0.04 0.025" contype="1"/>
      <geom type="box" size="0.02 0.02 0.0005" pos="0 0 -0.024" contype="1"/>
      <site name="collar"/>
    </body>
  </worldbody>
  <contact>
    <pair geom1="floor" geom2="puck" condim="4" friction="0.2 0.2 0.01 0 0" margin="0.003" solref="0.03 0.7"/>
    <pair geom1="pad" geom2="puck" condim="1" margin="0.002" solimp="0.7 0.8 0.01"/>
  </contact>
  <tendon>
    <spatial name="hoist" stiffness="30" damping="2" frictionloss="0.1">
      <site site="roof"/>
      <geom geom="drum" sidesite="over"/>
      <site site="origin"/>
      <geom geom="knee"/>
      <site site="insertion"/>
    </spatial>
    <spatial name="flexor">
      <site site="origin"/>
      <geom geom="knee" sidesite="under"/>
      <site site="insertion"/>
      <pulley divisor="2"/>
      <site site="beam"/>
      <site site="end"/>
    </spatial>
    <spatial name="guided" stiffness="10" damping="3" springlength="0 0.25">
      <site site="origin"/>
      <geom geom="ring" sidesite="within"/>
      <site site="insertion"/>
    </spatial>
    <spatial name="string" range="0 0.3" damping="0.5">
      <site site="end"/>
      <site site="eye"/>
    </spatial>
    <spatial name="piston" armature="0.4">
      <site site="beam"/>
      <site site="end"/>
      <site site="eye"/>
    </spatial>
    <spatial name="leash" range="0 2.335">
      <site site="roof"/>
      <site site="collar"/>
    </spatial>
    <fixed name="belt" armature="0.05">
      <joint joint="hip" coef="1"/>
      <joint joint="knee" coef="-0.5"/>
    </fixed>
  </tendon>
  <actuator>
    <muscle name="lifter" tendon="hoist" force="20" lengthrange="0.45 0.7" ctrlrange="0 1"/>
    <muscle name="bender" tendon="flexor" scale="50" lengthrange="0.3 0.48" tausmooth="0.4" ctrlrange="-0.2 1.2"/>
    <adhesion name="suction" body="sucker" gain="8" ctrlrange="0 1"/>
  </actuator>
</mujoco>
