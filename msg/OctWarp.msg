# The rotational correction of one B-scan.

std_msgs/Header header      # That of the raw image.

uint8 SEARCHING=0           # No usable frame has arrived yet.
uint8 TRACKING=1
uint8 LOST=2                # The angles only hold the last known rotation, and confidence is zero.
uint8 state
string reason               # Why there is no result, or a caveat on it. Empty if all is well.

float32[] angles            # [rad] The angle at which each raw A-line was taken; rising, not wrapped.
float32[] confidence        # [0..1] Per A-line.
float64 rotation            # [rad] The mean of the angles' departure from even spacing.
bool anchored               # Whether the sheath fixes the rotation. If not, it may drift.
float64 pullback_position   # [m] NaN if unknown.
