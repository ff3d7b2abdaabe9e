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

# setup.py says how the kernels are compiled. They go beside their sources in the install space.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(kernel_dir ${PROJECT_NAME}/core/kernels)
set(compiled ${CMAKE_CURRENT_BINARY_DIR}/kernels)
file(GLOB kernels CONFIGURE_DEPENDS ${kernel_dir}/*.py)
add_custom_command(OUTPUT ${compiled}/stamp
  COMMAND Python3::Interpreter setup.py --quiet build_ext --parallel 2
    --build-lib ${compiled}/lib --build-temp ${compiled}/temp
  COMMAND ${CMAKE_COMMAND} -E touch ${compiled}/stamp
  DEPENDS setup.py ${kernels}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Compiling the kernels"
)
add_custom_target(kernels ALL DEPENDS ${compiled}/stamp)
install(DIRECTORY ${compiled}/lib/${kernel_dir}/ DESTINATION ${python_dir}/${kernel_dir})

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
