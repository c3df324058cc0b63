# The defaults, made by `make reference`. Edit a copy.
/**/localizer:
  ros__parameters:
    # Where the depth network runs; auto takes CUDA when there is one. One of: auto, cpu, cuda.
    device: "auto"
    # The share of recent views that must agree with the map for a pose to be given. At least 0, at most 1.
    min_confidence: 0.7
    # How many images may wait to be processed before the oldest is dropped. At least 1, at most 2000.
    queue_frames: 64
    # The patient's map, from `endosight map build`. Required.
    map: ""
    # A TUM file whose first line is the first frame's pose. Without it, publish `endoscope/initial_pose`.
    start: ""
    # The TF frame of the CT.
    ct_frame: "ct"
    # The TF frame of the estimated camera. It must not be one that the robot publishes.
    estimate_frame: "endoscope_estimate_optical_frame"
