# The defaults, made by `make reference`. Edit a copy.
/**:
  ros__parameters:
    # The robot's interface: a ros2_control forward position or trajectory controller, or CRTK. One of:
    # forward, trajectory, crtk.
    controller: "forward"
    # What its topics start with, such as /PSM1. Empty is forward_position_controller,
    # joint_trajectory_controller, or for CRTK nothing.
    controller_name: ""
    # The robot's state. Empty is joint_states, or CRTK's measured_js.
    joint_topic: ""
    # The joint that pulls the catheter, if there is one.
    pullback_joint: ""
    # Metres of pullback per unit of that joint. It is negative if the joint's position falls as it pulls.
    pullback_scale: 1.0
    # The joint that inserts the scope, if there is one.
    insertion_joint: ""
    # Metres into the patient per unit of that joint, with its sign.
    insertion_scale: 1.0
    # The OCT engine's B-scans.
    oct_topic: "oct/image_raw"
    # The endoscope's images. Its camera_info lies beside them.
    endoscope_topic: "endoscope/image_raw"
    # The microscope's images.
    microscope_topic: "microscope/image_raw"
    # Whether images come from their topic or from its /compressed. Auto takes raw ones if there are any.
    # One of: auto, raw, compressed.
    transport: "auto"
    # The TF frame of the CT.
    ct_frame: "ct"
    # The TF frame of the estimated camera. It must not be one that the robot publishes.
    estimate_frame: "endoscope_estimate_optical_frame"
    # The TF frame of the OCT probe's lens while the pullback is at zero.
    probe_frame: "oct_probe"
/**/pullback:
  ros__parameters:
    # The start of the allowed travel, as the joint's position times `pullback_scale`. At least -1, at most
    # 1.
    min_position_m: 0.0
    # The end of the allowed travel. Required. At least -1, at most 1.
    max_position_m: 0.0
    # The highest speed that a goal may ask for. Required. At least 0, at most 0.1.
    max_speed_m_s: 0.0
    # The highest acceleration that a goal may need. Required. At least 0, at most 10.
    max_acceleration_m_s2: 0.0
    # The pullback stops if the joint is this far from where it should be. Above 0, at most 0.005.
    max_following_error_m: 0.001
    # How near its goal the joint must come to rest. Above 0, at most 0.001.
    goal_tolerance_m: 0.0001
    # All of the controller's joints, in its own order. Required, except for CRTK.
    # joints: []
    # How often a position is sent. At least 50, at most 500.
    rate_hz: 100.0
    # A joint's state is stale once its stamp, or its arrival, is this long ago. Above 0, at most 2.
    joint_timeout_s: 0.2
    # The OCT stream is lost once no frame has been tracked for this long. Above 0, at most 5.
    oct_timeout_s: 0.5
    # A std_msgs/Bool that must be true, and be repeated, for anything to move. Empty means none.
    deadman_topic: ""
    # The deadman counts as released once it has been silent for this long. Above 0, at most 2.
    deadman_timeout_s: 0.25
    # Make every goal a dry run. The node then has no publisher of commands.
    dry_run: false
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
