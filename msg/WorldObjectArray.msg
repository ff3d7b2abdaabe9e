# All that is remembered, which may be nothing.

std_msgs/Header header  # fixed_frame, and the stamp of the latest image that could be placed in it
WorldObject[] objects
