# What became of one frame. Mosaic coordinates are the pixels of the piece's first frame.

std_msgs/Header header      # That of the image.

uint8 SEARCHING=0           # No frame has had enough detail to start a mosaic.
uint8 TRACKING=1
uint8 LOST=2
uint8 state
string reason               # Why the frame was rejected. Empty if all is well.

bool placed
float64[9] homography       # Row-major, from the frame's pixels to mosaic coordinates. NaN unless placed.
                            # Loops that close later correct it; a saved mosaic has the final ones.
uint32 piece                # The connected part of the mosaic that the homography leads into.
uint32 inliers              # Tracked points that support the homography.

# The area that the mosaic covers after this frame, and that a picture with this stamp shows.
int32 left
int32 top
uint32 width
uint32 height
