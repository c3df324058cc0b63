# The defaults, made by `make reference`. Edit a copy.
/**/oct_stabilizer:
  ros__parameters:
    # Whether A-lines are a frame's rows (catheter on the left), its columns (catheter on top), or the radii
    # of a cross-section. Auto tells from the catheter's rings. One of: auto, rows, columns, cartesian.
    layout: "auto"
    # Where the first A-line lies in cross-sections, both those read and those made: clockwise from up. At
    # least 0, at most 360.
    seam_deg: 0.0
    # Whether the beam turns clockwise in a cross-section, which is seen from the motor.
    clockwise: true
    # The share of an A-line, from its start, that holds the sheath; 0 finds it in the data. At least 0, at
    # most 0.5.
    sheath_share: 0.0
    # How far the distortion may change within one turn. At least 5, at most 90.
    max_shift_deg: 30.0
    # Robotic: the whole catheter moves, so the first frames' sheath anchors the rotation. Pullback: the
    # core slides inside the sheath, and only a reference anchors it. One of: robotic, pullback.
    mode: "robotic"
    # Paper is the published method. The last three are its two ablations and its baseline. One of: default,
    # paper, paper_no_rotation, paper_no_nurd, graph_search.
    method: "default"
    # The paper method's network, from `endosight train nurd`. Empty takes the shipped one.
    weights: ""
    # The length in air of one sample of an A-line, or one pixel of a cross-section; 0 if unknown. At least
    # 0, at most 0.001.
    sample_m: 0.0
    # Of what the beam passes through; it divides all lengths along an A-line. At least 1, at most 2.
    refractive_index: 1.0
    # The distance in air from the axis of rotation to the start of an A-line. At least -0.01, at most 0.01.
    zero_offset_m: 0.0
    # How far the pullback advances per frame, unless it has positions; 0 if unknown. At least 0, at most
    # 0.01.
    frame_step_m: 0.0
    # The side of the volume's cross-sections. At least 64, at most 2048.
    volume_px: 512
    # How many images may wait to be processed before the oldest is dropped. At least 1, at most 2000.
    queue_frames: 64
    # The catheter's sheath reference for mode pullback, from `endosight oct calibrate`.
    reference: ""
    # Where `oct/acquire` makes a new folder for each volume.
    output: "."
    # The pose of `probe_frame` in the endoscope's optical frame: x, y, z in metres, then qx, qy, qz, qw.
    # Without it, `oct/surface` is not tied to the CT.
    # probe_mounting: []
    # How many of the latest frames the en-face picture shows. At least 10, at most 10000.
    en_face_frames: 500
