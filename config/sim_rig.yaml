# The parameters of a whole rig, here for sim_robot. Copy it for your own robot, and check every value.
/**:
  ros__parameters:
    controller: forward
    controller_name: sim_robot
    pullback_joint: pullback
    pullback_scale: 1.0
    insertion_joint: insertion
    insertion_scale: 1.0

/**/pullback:
  ros__parameters:
    joints: [insertion, pullback, bend]
    min_position_m: 0.0
    max_position_m: 0.012
    max_speed_m_s: 0.005
    max_acceleration_m_s2: 0.05

/**/oct_stabilizer:
  ros__parameters:
    sample_m: 0.00003
    probe_mounting: [0.0, 0.0, 0.012, 0.0, 0.0, 0.0, 1.0]
