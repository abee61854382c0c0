<?xml version="1.0"?>
<!-- A made-up quadruped of 7.4 kg. -->
<robot name="pup">
  <material name="tan"><color rgba="0.85 0.6 0.3 1"/></material>
  <material name="brown"><color rgba="0.3 0.2 0.12 1"/></material>

  <link name="base">
    <inertial><origin xyz="0 0 0"/><mass value="3.6"/><inertia ixx="0.00831" iyy="0.0413" izz="0.0448" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><box size="0.36 0.14 0.09"/></geometry></collision>
    <visual><origin xyz="0 0 0"/><geometry><box size="0.36 0.14 0.09"/></geometry><material name="tan"/></visual>
  </link>

  <link name="front_left_hip">
    <inertial><origin xyz="0 0 0"/><mass value="0.4"/><inertia ixx="0.000327" iyy="0.000327" izz="0.000327" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.045"/></geometry><material name="brown"/></visual>
  </link>
  <link name="front_left_thigh">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.4"/><inertia ixx="0.000993" iyy="0.00102" izz="8.33e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.075"/><geometry><box size="0.04 0.03 0.2"/></geometry><material name="tan"/></visual>
  </link>
  <link name="front_left_shin">
    <inertial><origin xyz="0 0 -0.07"/><mass value="0.12"/><inertia ixx="0.0002" iyy="0.0002" izz="8e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.07"/><geometry><cylinder radius="0.01" length="0.12"/></geometry></collision>
    <visual><origin xyz="0 0 -0.085"/><geometry><cylinder radius="0.01" length="0.17"/></geometry><material name="tan"/></visual>
  </link>
  <link name="front_left_foot">
    <inertial><origin xyz="0 0 0"/><mass value="0.03"/><inertia ixx="4.5e-06" iyy="4.5e-06" izz="4.5e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry></collision>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry><material name="brown"/></visual>
  </link>
  <joint name="front_left_roll" type="revolute">
    <parent link="base"/><child link="front_left_hip"/><origin xyz="0.16 0.06 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.7" upper="0.7" effort="15" velocity="25"/>
  </joint>
  <joint name="front_left_pitch" type="revolute">
    <parent link="front_left_hip"/><child link="front_left_thigh"/><origin xyz="0 0.06 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.5" effort="15" velocity="25"/>
  </joint>
  <joint name="front_left_knee" type="revolute">
    <parent link="front_left_thigh"/><child link="front_left_shin"/><origin xyz="0 0 -0.17"/>
    <axis xyz="0 1 0"/><limit lower="-2.6" upper="-0.5" effort="15" velocity="25"/>
  </joint>
  <joint name="front_left_ankle" type="fixed">
    <parent link="front_left_shin"/><child link="front_left_foot"/><origin xyz="0 0 -0.17"/>
  </joint>

  <link name="front_right_hip">
    <inertial><origin xyz="0 0 0"/><mass value="0.4"/><inertia ixx="0.000327" iyy="0.000327" izz="0.000327" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.045"/></geometry><material name="brown"/></visual>
  </link>
  <link name="front_right_thigh">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.4"/><inertia ixx="0.000993" iyy="0.00102" izz="8.33e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.075"/><geometry><box size="0.04 0.03 0.2"/></geometry><material name="tan"/></visual>
  </link>
  <link name="front_right_shin">
    <inertial><origin xyz="0 0 -0.07"/><mass value="0.12"/><inertia ixx="0.0002" iyy="0.0002" izz="8e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.07"/><geometry><cylinder radius="0.01" length="0.12"/></geometry></collision>
    <visual><origin xyz="0 0 -0.085"/><geometry><cylinder radius="0.01" length="0.17"/></geometry><material name="tan"/></visual>
  </link>
  <link name="front_right_foot">
    <inertial><origin xyz="0 0 0"/><mass value="0.03"/><inertia ixx="4.5e-06" iyy="4.5e-06" izz="4.5e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry></collision>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry><material name="brown"/></visual>
  </link>
  <joint name="front_right_roll" type="revolute">
    <parent link="base"/><child link="front_right_hip"/><origin xyz="0.16 -0.06 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.7" upper="0.7" effort="15" velocity="25"/>
  </joint>
  <joint name="front_right_pitch" type="revolute">
    <parent link="front_right_hip"/><child link="front_right_thigh"/><origin xyz="0 -0.06 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.5" effort="15" velocity="25"/>
  </joint>
  <joint name="front_right_knee" type="revolute">
    <parent link="front_right_thigh"/><child link="front_right_shin"/><origin xyz="0 0 -0.17"/>
    <axis xyz="0 1 0"/><limit lower="-2.6" upper="-0.5" effort="15" velocity="25"/>
  </joint>
  <joint name="front_right_ankle" type="fixed">
    <parent link="front_right_shin"/><child link="front_right_foot"/><origin xyz="0 0 -0.17"/>
  </joint>

  <link name="rear_left_hip">
    <inertial><origin xyz="0 0 0"/><mass value="0.4"/><inertia ixx="0.000327" iyy="0.000327" izz="0.000327" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.045"/></geometry><material name="brown"/></visual>
  </link>
  <link name="rear_left_thigh">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.4"/><inertia ixx="0.000993" iyy="0.00102" izz="8.33e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.075"/><geometry><box size="0.04 0.03 0.2"/></geometry><material name="tan"/></visual>
  </link>
  <link name="rear_left_shin">
    <inertial><origin xyz="0 0 -0.07"/><mass value="0.12"/><inertia ixx="0.0002" iyy="0.0002" izz="8e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.07"/><geometry><cylinder radius="0.01" length="0.12"/></geometry></collision>
    <visual><origin xyz="0 0 -0.085"/><geometry><cylinder radius="0.01" length="0.17"/></geometry><material name="tan"/></visual>
  </link>
  <link name="rear_left_foot">
    <inertial><origin xyz="0 0 0"/><mass value="0.03"/><inertia ixx="4.5e-06" iyy="4.5e-06" izz="4.5e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry></collision>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry><material name="brown"/></visual>
  </link>
  <joint name="rear_left_roll" type="revolute">
    <parent link="base"/><child link="rear_left_hip"/><origin xyz="-0.16 0.06 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.7" upper="0.7" effort="15" velocity="25"/>
  </joint>
  <joint name="rear_left_pitch" type="revolute">
    <parent link="rear_left_hip"/><child link="rear_left_thigh"/><origin xyz="0 0.06 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.5" effort="15" velocity="25"/>
  </joint>
  <joint name="rear_left_knee" type="revolute">
    <parent link="rear_left_thigh"/><child link="rear_left_shin"/><origin xyz="0 0 -0.17"/>
    <axis xyz="0 1 0"/><limit lower="-2.6" upper="-0.5" effort="15" velocity="25"/>
  </joint>
  <joint name="rear_left_ankle" type="fixed">
    <parent link="rear_left_shin"/><child link="rear_left_foot"/><origin xyz="0 0 -0.17"/>
  </joint>

  <link name="rear_right_hip">
    <inertial><origin xyz="0 0 0"/><mass value="0.4"/><inertia ixx="0.000327" iyy="0.000327" izz="0.000327" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.045"/></geometry><material name="brown"/></visual>
  </link>
  <link name="rear_right_thigh">
    <inertial><origin xyz="0 0 -0.05"/><mass value="0.4"/><inertia ixx="0.000993" iyy="0.00102" izz="8.33e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.075"/><geometry><box size="0.04 0.03 0.2"/></geometry><material name="tan"/></visual>
  </link>
  <link name="rear_right_shin">
    <inertial><origin xyz="0 0 -0.07"/><mass value="0.12"/><inertia ixx="0.0002" iyy="0.0002" izz="8e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.07"/><geometry><cylinder radius="0.01" length="0.12"/></geometry></collision>
    <visual><origin xyz="0 0 -0.085"/><geometry><cylinder radius="0.01" length="0.17"/></geometry><material name="tan"/></visual>
  </link>
  <link name="rear_right_foot">
    <inertial><origin xyz="0 0 0"/><mass value="0.03"/><inertia ixx="4.5e-06" iyy="4.5e-06" izz="4.5e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry></collision>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry><material name="brown"/></visual>
  </link>
  <joint name="rear_right_roll" type="revolute">
    <parent link="base"/><child link="rear_right_hip"/><origin xyz="-0.16 -0.06 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.7" upper="0.7" effort="15" velocity="25"/>
  </joint>
  <joint name="rear_right_pitch" type="revolute">
    <parent link="rear_right_hip"/><child link="rear_right_thigh"/><origin xyz="0 -0.06 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.5" effort="15" velocity="25"/>
  </joint>
  <joint name="rear_right_knee" type="revolute">
    <parent link="rear_right_thigh"/><child link="rear_right_shin"/><origin xyz="0 0 -0.17"/>
    <axis xyz="0 1 0"/><limit lower="-2.6" upper="-0.5" effort="15" velocity="25"/>
  </joint>
  <joint name="rear_right_ankle" type="fixed">
    <parent link="rear_right_shin"/><child link="rear_right_foot"/><origin xyz="0 0 -0.17"/>
  </joint>
</robot>
