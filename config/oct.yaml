# The defaults, made by `make reference`. Edit a copy.
/**/oct_stabilizer:
  ros__parameters:
    # Robotic: the whole catheter moves, so its sheath anchors the rotation. Pullback: the core slides
    # inside the sheath, and overall rotation is unanchored. One of: robotic, pullback.
    mode: "robotic"
    # How far the distortion may change within one turn. At least 5, at most 90.
    max_shift_deg: 30.0
    # The share of an A-line, from its start, that holds the sheath; 0 finds it in the data. At least 0, at
    # most 0.5.
    sheath_share: 0.0
    # How many images may wait to be processed before the oldest is dropped. At least 1, at most 2000.
    queue_frames: 64
    # How many cores the numerical libraries may take. At least 1, at most 64.
    threads: 1
    # How many of the latest frames the en-face picture shows. At least 10, at most 10000.
    en_face_frames: 500
