<!-- A leg of two links and a tail: the smallest tree whose depth-first and breadth-first orders differ. -->
<robot name="hopper">
  <link name="base">
    <inertial><origin xyz="0.01 0 0"/><mass value="2"/><inertia ixx="0.02" iyy="0.024" izz="0.028" ixy="0.002" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0.01 0 0"/><geometry><sphere radius="0.1"/></geometry></collision>
  </link>
  <link name="thigh">
    <inertial><origin xyz="0 0 -0.1"/><mass value="0.5"/><inertia ixx="0.004" iyy="0.0048" izz="0.0056" ixy="0.0004" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.1"/><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
  <link name="foot">
    <inertial><origin xyz="0 0 -0.15"/><mass value="0.3"/><inertia ixx="0.002" iyy="0.0024" izz="0.0028" ixy="0.0002" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.15"/><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
  <link name="tail">
    <inertial><origin xyz="-0.1 0 0"/><mass value="0.2"/><inertia ixx="0.002" iyy="0.0024" izz="0.0028" ixy="0.0002" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="-0.1 0 0"/><geometry><sphere radius="0.04"/></geometry></collision>
  </link>
  <joint name="hip" type="revolute">
    <parent link="base"/><child link="thigh"/><origin xyz="0.05 0 -0.1"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="1.4" effort="4" velocity="12"/>
  </joint>
  <joint name="knee" type="revolute">
    <parent link="thigh"/><child link="foot"/><origin xyz="0 0 -0.2"/><axis xyz="1 0 0"/>
    <limit lower="-1.5" upper="0.5" effort="4" velocity="12"/>
  </joint>
  <joint name="wag" type="revolute">
    <parent link="base"/><child link="tail"/><origin xyz="-0.15 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="4" velocity="12"/>
  </joint>
</robot>
