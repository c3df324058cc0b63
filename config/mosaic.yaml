# The defaults, made by `make reference`. Edit a copy.
/**/mosaicker:
  ros__parameters:
    # Which method runs; paper follows NeuroGlue, and the rest are what it was compared with. One of:
    # default, paper, detector_knn, sift, orb, brisk.
    method: "default"
    # What RANSAC fits between two frames, in every method but the default. One of: affine, homography.
    transform: "affine"
    # Where the networks run; auto takes CUDA when there is one. One of: auto, cpu, cuda.
    device: "auto"
    # A folder with your own keypoints.safetensors and matcher.safetensors.
    weights: ""
    # The mosaic.state of an earlier run, to go on from.
    resume: ""
    # A view becomes a keyframe when it shares less than this with every earlier one. At least 0.5, at most
    # 0.95.
    keyframe_overlap: 0.75
    # A move of more than this share of the frame's width, from one frame to the next, is a bump. Above 0,
    # at most 0.5.
    max_step: 0.12
    # The largest mosaic; frames that would take it past this are rejected. A megapixel takes about 90 MB of
    # memory. Above 0, at most 1000.
    max_megapixels: 100.0
    # How many images may wait to be processed before the oldest is dropped. At least 1, at most 2000.
    queue_frames: 64
    # Once an image has waited this long, the node takes only the newest ones until it keeps up again. At
    # least 0, at most 600.
    max_wait_s: 0.4
    # Where `~/save` makes a new folder for each mosaic. An unsaved one goes there when the node ends.
    output: "."
    # The longest side of the live picture. At least 64, at most 4096.
    picture_px: 1024
    # The highest rate of the live picture. Above 0, at most 30.
    picture_hz: 2.0
