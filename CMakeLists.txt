cmake_minimum_required(VERSION 3.20)
project(ros_objrec)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Find.action
  action/LearnAround.action
  msg/Alternative.msg
  msg/Detection.msg
  msg/DetectionArray.msg
  msg/ObjectInfo.msg
  msg/WorldObject.msg
  msg/WorldObjectArray.msg
  srv/Describe.srv
  srv/Detect.srv
  srv/Finish.srv
  srv/Forget.srv
  srv/Learn.srv
  srv/List.srv
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs
)

# ament_python_install_package would clash with the target that rosidl makes for this package.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE
  PATTERN "*.pyc" EXCLUDE
)
install(PROGRAMS scripts/objrec scripts/objrec_node DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  foreach(suite core cli node launch ui)
    ament_add_pytest_test(${suite} test/${suite} TIMEOUT 900)
  endforeach()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
