"""The web page behind `objrec ui`. Only `on_node` imports ROS."""
