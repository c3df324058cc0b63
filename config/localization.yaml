# The defaults, made by `make reference`. Edit a copy.
/**/localizer:
  ros__parameters:
    # Which method runs; paper is the published one, for comparison. One of: default, paper.
    method: "default"
    # Where the networks run; auto takes CUDA when there is one. One of: auto, cpu, cuda.
    device: "auto"
    # A file from `endosight train depth`, in place of the shipped weights.
    depth_weights: ""
    # How well recent views must agree with the map for a pose to be given. A first pose needs more. At
    # least 0, at most 1.
    min_confidence: 0.5
    # Whether to search the map again once the first pose has been found.
    relocate: true
    # How many images may wait to be processed before the oldest is dropped. At least 1, at most 2000.
    queue_frames: 64
    # Once an image has waited this long, the node takes only the newest ones until it keeps up again. At
    # least 0, at most 600.
    max_wait_s: 0.4
    # The patient's map, from `endosight map build`. Required.
    map: ""
    # A TUM file whose first line hints at the first frame's pose, as `endoscope/initial_pose` does.
    start: ""
