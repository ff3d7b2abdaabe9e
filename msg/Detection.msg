# One instance of a taught object in one image, or a near match of one.

string name
uint32 track_id             # from 1 upwards, the same while it is tracked; 0 without tracking
float64 score               # 0 to 1
Alternative[] alternatives  # look-alikes that the pixels do not rule out
float64 visible             # 0 to 1: the share of its silhouette that nothing covers

bool near                            # its print or its size is not the taught one
geometry_msgs/Polygon[] differences  # pixels, around the print that differs

string face                 # the face that corners and homography describe
float64[8] corners          # pixels x0, y0, x1, ...: top left, top right, bottom right, bottom left
float64[9] homography       # row-major, from the taught picture to the image
geometry_msgs/Polygon outline  # pixels: the silhouette

geometry_msgs/Vector3 size  # metres: width, height, thickness; 0 where unknown
geometry_msgs/Point centre  # of the box `size`, in the object's frame
float64 size_conflict       # the width that depth measured, if not the taught one; otherwise 0

# The origin is the centre of the front face: x right, y up, z out of the face.
bool has_pose                          # false without a size or a calibration
geometry_msgs/PoseWithCovariance pose  # in the header's frame; NaN without a pose
bool ambiguous                         # the orientation may be more than 10 degrees off
string tf_frame                        # its child frame on /tf, or empty if it has none
