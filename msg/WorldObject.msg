# An object that has been seen, and is taken to be still there.

string name
uint32 id        # from 1 upwards, the same when the camera looks away and back
string tf_frame  # its child frame on /tf while it is in view

geometry_msgs/PoseWithCovariance pose  # in the header's frame, fused from its sightings
bool ambiguous                         # the orientation may be more than 10 degrees off
geometry_msgs/Vector3 size             # metres: width, height, thickness
geometry_msgs/Point centre             # of the box `size`, in the object's frame

builtin_interfaces/Time last_seen  # the stamp of the image that last showed it
bool in_view                       # that image is the latest one
