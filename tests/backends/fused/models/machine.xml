<!-- Every transmission, equality and fixed tendon. The carrier's capsule rests on the floor. -->
<mujoco>
  <compiler angle="radian"/>
  <option integrator="implicitfast" timestep="0.004" density="300" viscosity="0.5" wind="0.4 -0.2 0.1"/>
  <default>
    <geom type="capsule" size="0.03" contype="0" conaffinity="0"/>
    <joint axis="0 1 0" damping="0.05" armature="0.002"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="5 5 1" conaffinity="1"/>
    <site name="post" pos="0.3 0.2 1.2" euler="0.3 0.2 0.1"/>
    <body name="hand" mocap="true" pos="0 1 1" euler="0.2 0 0.4"/>
    <body name="arm" pos="0 0 1" euler="0.1 0 0.3" gravcomp="0.6">
      <joint name="shoulder" ref="0.2" range="0.17 0.23" margin="0.02" solreflimit="0.03 0.8" frictionloss="0.05"/>
      <geom fromto="0 0 0 0.2 0.03 0.05"/>
      <geom type="ellipsoid" size="0.01 0.015 0.02" pos="0.2 0 0.05" euler="0.3 0.5 0" fluidshape="ellipsoid"/>
      <site name="sleeve" pos="0.1 0 0.02" euler="0 1.2 0.2"/>
      <body name="forearm" pos="0.2 0 0" gravcomp="0.8">
        <joint name="elbow" axis="0 1 1" actuatorfrcrange="-0.2 0.9" actuatorgravcomp="true"/>
        <geom fromto="0 0 0 0.2 0.03 0.05"/>
        <site name="wrist" pos="0.2 0.01 0" euler="0.4 0 0"/>
        <body name="thumb" pos="0.2 0.05 0">
          <joint name="thumb" type="slide" axis="1 0 0" ref="0.01"/>
          <geom fromto="0 0 0 0.2 0.03 0.05"/>
          <site name="nail" pos="0.1 0 0" euler="0 0.3 0.2"/>
        </body>
        <body name="finger" pos="0.2 -0.05 0">
          <joint name="finger" range="-0.02 0.02" solreflimit="-900 -40" solimplimit="0.6 0.9 0.05 0.3 3"/>
          <geom fromto="0 0 0 0.2 0.03 0.05"/>
          <site name="tip" pos="0.2 0 0" euler="0.1 0.1 0"/>
        </body>
      </body>
    </body>
    <body name="carrier" pos="1 0 0.029">
      <joint name="carrier" type="free" damping="0.3" armature="0.01" frictionloss="0.02" stiffness="3"/>
      <geom fromto="-0.2 -0.1 0 0.2 0.1 0" contype="1" friction="0.3"/>
      <site name="nozzle" pos="0.1 0 0.02" euler="0.2 0.3 0"/>
      <body name="mast" pos="0 0 0.05">
        <joint name="mast" type="ball" range="0 0.03"/>
        <geom fromto="0 0 0 0.01 0.02 0.2"/>
      </body>
    </body>
    <body name="parcel" pos="0.05 1 0.9" euler="0.5 0.3 0">
      <freejoint/>
      <geom fromto="0 0 0 0.2 0.03 0.05"/>
    </body>
    <body name="lamp" pos="0.45 0.1 0.9">
      <freejoint/>
      <geom fromto="0 0 0 0.2 0.03 0.05"/>
    </body>
  </worldbody>
  <tendon>
    <fixed name="chain" stiffness="3" springlength="0.19 0.2" damping="0.4" frictionloss="0.03" range="0.18 0.22"
           margin="0.005" actuatorfrcrange="-0.3 0.2">
      <joint joint="shoulder" coef="1"/>
      <joint joint="elbow" coef="-0.5"/>
    </fixed>
    <fixed name="fork" damping="2">
      <joint joint="thumb" coef="2"/>
      <joint joint="finger" coef="0.3"/>
    </fixed>
  </tendon>
  <equality>
    <weld name="grip" body1="parcel" body2="hand" anchor="0.02 0 0.01" torquescale="0.4" solimp="0.5 0.9 0.01"/>
    <connect name="hook" body1="lamp" body2="finger" anchor="0 0 0.05"/>
    <connect name="tether" body1="lamp" anchor="0.2 0 0" solref="0.1 1" solimp="0.2 0.3 0.1"/>
    <weld name="latch" body1="parcel" body2="forearm" active="false" solref="0.05 1"/>
    <joint joint1="thumb" joint2="elbow" polycoef="0.002 0.1 -0.3 0.4 0.5"/>
    <tendon tendon1="fork" tendon2="chain" polycoef="0 0.4 0.6 0 0" solimp="0.5 0.8 0.05"/>
  </equality>
  <actuator>
    <motor name="thrust" site="nozzle" gear="1 0.5 2 0.1 0 0.05"/>
    <position name="servo" joint="shoulder" gear="1.5" kp="4" kv="0.5" ctrlrange="-0.2 0.6" forcerange="-0.5 1.5"/>
    <motor name="motor" joint="elbow" gear="-2" ctrlrange="-1 0.5"/>
    <intvelocity name="winch" tendon="chain" kp="2" kv="0.2" actrange="-0.03 0.05"/>
    <general name="lagging" tendon="chain" dyntype="filter" dynprm="0.05" gainprm="0.5" actearly="true"/>
    <general name="exact" tendon="fork" dyntype="filterexact" dynprm="0.01" gaintype="affine" gainprm="1 2 -0.1"
             biastype="affine" biasprm="0.1 -1 -0.5"/>
    <damper name="brake" joint="finger" kv="0.3" ctrlrange="0 1"/>
    <position name="lean" joint="mast" gear="0.3 0.4 0" kp="0.3" kv="0.05" ctrlrange="-4 4"/>
    <motor name="twist" jointinparent="mast" gear="0 0.1 0.2"/>
    <position name="reach" site="wrist" refsite="post" gear="1 0.5 0 0 0 0" kp="2" kv="1"/>
    <position name="pinch" site="nail" refsite="tip" gear="0 0.5 1 0 0 0" kp="1"/>
    <position name="piston" cranksite="tip" slidersite="sleeve" cranklength="0.6" gear="2" kp="0.5" kv="0.3"/>
  </actuator>
</mujoco>
