# The localizer's verdict on one frame. A pose with the same stamp exists only if the state is TRACKING.

std_msgs/Header header      # The image's stamp, and the CT's frame.

uint8 SEARCHING=0           # No pose has been found since the start or the last reset.
uint8 TRACKING=1
uint8 LOST=2
uint8 state
string reason               # Why there is no pose. Empty if all is well.

float64 confidence          # [0..1] How well recent views agree with the map.
float64 clearance           # [m] From the camera to the nearest wall. NaN unless tracking.

# The place on the map's centre line. -1 and NaN unless tracking.
int32 segment -1
float64 distance            # [m] The depth of insertion: along the centre line from the lumen's opening.
float64 lumen_radius        # [m]
