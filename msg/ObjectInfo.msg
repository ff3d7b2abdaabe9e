# What is known of a taught object.

string name
geometry_msgs/Vector3 size  # metres: width, height, thickness; 0 where unknown
geometry_msgs/Point centre  # of that box, in the object's frame
string size_source          # "given", "depth" or "none"
float64 quality             # 0 to 1: the share of virtual views in which the model found itself
string method               # "points", "lines" or "points+lines"
string[] faces              # the face of each taught picture
string shape                # "flat", which includes boxes; or "can", "measured" or "mesh"
