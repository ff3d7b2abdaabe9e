# All that was found in one image, which may be nothing.

std_msgs/Header header  # the image's own
Detection[] detections
