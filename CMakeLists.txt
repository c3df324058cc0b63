cmake_minimum_required(VERSION 3.21)
project(endosight_ros)

find_package(action_msgs REQUIRED)
find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Acquire.action
  action/Pullback.action
  msg/LocalizationStatus.msg
  msg/MosaicStatus.msg
  msg/OctWarp.msg
  DEPENDENCIES std_msgs
)

# CMake refuses to export NumPy's include folder when the venv lies in this tree, and no client needs it.
set_target_properties(${PROJECT_NAME}__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

ament_python_install_package(endosight)
ament_python_install_package(endosight_nodes PACKAGE_DIR nodes)
install(DIRECTORY config examples launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

foreach(node camera demo_director localizer mosaicker oct_stabilizer player preflight pullback recorder sim_robot viewer)
  configure_file(cmake/node.in bin/${node} @ONLY
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/bin/${node} DESTINATION lib/${PROJECT_NAME})
endforeach()

# Compile the pipelines' inner loops now, so that no node's first start waits for it.
install(CODE "execute_process(
  COMMAND \"${Python3_EXECUTABLE}\" -c \"import endosight.localization.localizer, endosight.mosaic.mosaicker, endosight.oct.stabilizer\"
  WORKING_DIRECTORY \"${CMAKE_INSTALL_PREFIX}/${PYTHON_INSTALL_DIR}\")")

ament_export_dependencies(rosidl_default_runtime)
ament_package()
