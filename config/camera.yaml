# The defaults, made by `make reference`. Edit a copy.
/**/camera:
  ros__parameters:
    # A device such as /dev/video0, a stream's URL, a video, a stack, a DICOM file or a folder. Required.
    source: ""
    # The frames of a raw file, such as 504x968:uint16.
    raw: ""
    # The calibration's YAML: a file:// or package:// URL, or a path. Without it, `camera_info` says that
    # the camera is uncalibrated.
    camera_info_url: ""
    # The TF frame in the images' headers.
    frame_id: "camera_optical_frame"
    # The frame rate of a stack or folder. At least 1, at most 1000.
    rate_hz: 25.0
    # How fast to play a recording. Stamps keep the recording's own intervals. Above 0, at most 100.
    speed: 1.0
    # How long a live frame takes to arrive; it is taken off the stamp. At least 0, at most 2.
    latency_s: 0.0
    # A recording starts once `image_raw` has this many subscribers, so that none misses its start. At least
    # 0, at most 100.
    wait_for_subscribers: 1
