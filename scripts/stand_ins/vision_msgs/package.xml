<?xml version="1.0"?>
<package format="3">
  <name>vision_msgs</name>
  <version>0.0.0</version>
  <description>The layouts of vision_msgs that ros_objrec publishes, for use without ROS.</description>
  <maintainer email="maintainers@ros-objrec.invalid">The ros_objrec project</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
