<mujoco model="workshop">
  <compiler angle="radian"/>
  <option timestep=".004" density="20" viscosity=".1" wind=".5 0 0"><flag/></option>
  <asset><mesh name="wedge" vertex="0 0 0  .1 0 0  0 .1 0  0 0 .1"/></asset>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <geom name="wall" type="box" size=".02 1 .5" pos="-1 0 .5"/>
    <site name="hook" pos="0 0 1.5"/>
    <camera name="above" pos="0 -1 2" euler=".5 0 0" fovy="50"/>
    <body name="table" pos="1 0 .2"><geom name="top" type="box" size=".3 .3 .2"/></body>
    <body name="puck" pos="1 0 .448" euler="0 0 .3">
      <joint name="loose" type="free" damping=".01"/>
      <geom name="puck" size=".05" condim="6" friction=".3 .01 .01"/>
    </body>
    <body name="handle" mocap="true" pos="0 1 1"/>
    <body name="drone" pos="0 1 1">
      <freejoint/>
      <geom name="hull" type="ellipsoid" size=".1 .06 .03" fluidshape="ellipsoid"/>
      <geom name="fin" type="mesh" mesh="wedge"/>
      <site name="rotor" pos=".1 0 0" euler=".2 0 0"/>
    </body>
    <body name="arm" pos="0 0 1" euler="0 0 .2">
      <geom name="post" type="cylinder" size=".05 .1" euler="1.57 0 0" contype="2" conaffinity="2"/>
      <site name="side" pos="0 0 -.2"/>
      <body name="upper" pos="0 .2 0" gravcomp=".5">
        <inertial pos=".15 0 0" mass="1" diaginertia=".01 .02 .025"/>
        <joint name="shoulder" axis="0 1 0" range="-.01 .01" ref=".005" frictionloss=".1" stiffness="1" damping=".1"
          actuatorfrcrange="-1 2"/>
        <geom name="upper" type="capsule" fromto="0 0 0 .3 0 0" size=".02"/>
        <body name="flange" pos=".3 0 0" euler=".4 0 0" gravcomp=".5">
          <site name="tip" pos="0 0 .03"/>
          <camera name="eye" pos="0 0 .1" euler="0 1 0"/>
          <body name="finger">
            <joint name="rail" type="slide" axis="1 0 0"/><geom name="finger" size=".02"/><site name="nail"/>
          </body>
          <body name="thumb" pos="0 .1 0"><joint name="knuckle"/><geom name="thumb" size=".02" pos=".02 0 0"/></body>
          <body name="bob" pos="0 -.1 0">
            <joint name="swivel" type="ball" range="0 .01"/><geom name="bob" size=".02" pos=".05 0 0"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <contact>
    <pair name="felt" geom1="top" geom2="puck" condim="6" friction=".7 .7 .01 .002 .002"/>
    <exclude body1="thumb" body2="bob"/>
  </contact>
  <tendon>
    <fixed name="sum" range="-.001 .001" stiffness="2" damping=".1" frictionloss=".02" actuatorfrcrange="-.1 .1">
      <joint joint="rail" coef="2"/><joint joint="knuckle" coef="-.5"/>
    </fixed>
    <spatial name="cable" range="0 .9" stiffness="5" damping=".1" frictionloss=".02">
      <site site="hook"/><geom geom="post" sidesite="side"/><site site="tip"/>
      <pulley divisor="2"/><site site="hook"/><site site="nail"/>
    </spatial>
  </tendon>
  <equality>
    <weld name="grip" body1="handle" body2="drone" torquescale=".5"/>
    <connect name="pin" body1="bob" anchor=".05 0 .01" solref="-100 -5"/>
    <joint name="gears" joint1="knuckle" joint2="shoulder" polycoef=".01 2 0 0 0"/>
    <tendon name="belt" tendon1="sum" tendon2="cable" polycoef="0 .5 .1 0 0" solref=".1 1"/>
  </equality>
  <actuator>
    <general name="lift" joint="shoulder" dyntype="filter" dynprm=".02" gainprm="3" biastype="affine" biasprm="0 -1 -.1"
      ctrlrange="-1 .5" forcerange="-2 1.2" actrange="-1 .4"/>
    <motor name="thrust" site="rotor" gear="0 0 1 0 0 .1"/>
    <position name="pull" tendon="sum" kp="4"/>
    <motor name="piston" cranksite="nail" slidersite="side" cranklength="1" gear=".1"/>
    <muscle name="flexor" tendon="cable" lengthrange=".8 1.2" scale="1"/>
    <adhesion name="stick" body="puck" ctrlrange="0 1"/>
  </actuator>
  <keyframe>
    <key name="ready" ctrl=".4 .1 .2 .3 .5 .6" act=".2 .1"
      qpos="1 .1 .448 1 0 0 0  0 1 1.01 1 0 0 0  .02 .01 .03 .99995 .01 0 0"
      qvel=".3 0 0 0 1 2  .1 .2 .3 .4 .5 .6  .5 .1 .2 .3 .1 .2"/>
  </keyframe>
</mujoco>
