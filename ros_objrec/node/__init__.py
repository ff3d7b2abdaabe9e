"""The ROS 2 side. It imports nothing here, so that `main` can act before NumPy loads."""
