"""What each node offers. The manual's table and the recorder's list come from here. Imports no ROS."""

from typing import NamedTuple

IMAGE, POSE = "sensor_msgs/msg/Image", "geometry_msgs/msg/PoseWithCovarianceStamped"
TF, TRIGGER, TEXT = "tf2_msgs/msg/TFMessage", "std_srvs/srv/Trigger", "std_msgs/msg/String"
WARP, JOINTS = "endosight_ros/msg/OctWarp", "sensor_msgs/msg/JointState"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"


class Interface(NamedTuple):
    """A topic that a node reads (in) or writes (out), or a service or action that it serves."""

    role: str
    name: str
    kind: str
    meaning: str
    recorded: str = ""
    """Always, or with pictures. Images, calibration and joints are recorded apart from this."""


SETTINGS = Interface("out", "~/settings", TEXT, "The parameters as JSON; transient local", "always")
RESET = Interface("service", "~/reset", TRIGGER, "Start afresh")
INTERFACES = {
    "oct_stabilizer": [
        Interface("in", "oct/image_raw", IMAGE, "B-scans; see `oct_topic`"),
        Interface("in", "joint_states", JOINTS, "With `pullback_joint`"),
        Interface("out", "oct/warp", WARP, "Each frame's status, angles and position", "always"),
        Interface("out", "oct/image_stabilized", IMAGE, "Each tracked frame", "pictures"),
        Interface("out", "oct/image_cartesian_raw", IMAGE, "The cross-section before, up to 30 a second"),
        Interface("out", "oct/image_cartesian", IMAGE, "The cross-section after, up to 30 a second"),
        Interface("out", "oct/en_face", IMAGE, "The unrolled wall, up to 5 a second"),
        Interface(
            "out",
            "oct/surface",
            "sensor_msgs/msg/PointCloud2",
            "Each frame's wall; needs `sample_m`",
            "always",
        ),
        Interface(
            "out", "/tf_static", TF, "With `probe_mounting`: the estimated camera to the probe", "always"
        ),
        Interface("action", "oct/acquire", "endosight_ros/action/Acquire", "Keep a volume"),
        SETTINGS,
        RESET,
    ],
    "localizer": [
        Interface("in", "endoscope/image_raw", IMAGE, "See `endoscope_topic`"),
        Interface("in", "endoscope/camera_info", CAMERA_INFO, "The calibration"),
        Interface("in", "joint_states", JOINTS, "With `insertion_joint`"),
        Interface(
            "in", "endoscope/initial_pose", POSE, "A hint of the next frame's pose, in the CT", "always"
        ),
        Interface(
            "out", "endoscope/status", "endosight_ros/msg/LocalizationStatus", "Each frame's", "always"
        ),
        Interface("out", "endoscope/pose", POSE, "Only while tracking", "always"),
        Interface("out", "/tf", TF, "The same pose: the CT to the estimated camera", "always"),
        Interface("out", "endoscope/depth", IMAGE, "In metres"),
        Interface("out", "endoscope/virtual_view", IMAGE, "The map, from the pose"),
        Interface("out", "endoscope/path", "nav_msgs/msg/Path", "The latest 2 m"),
        Interface("out", "endoscope/lumen", "visualization_msgs/msg/Marker", "Transient local", "always"),
        SETTINGS,
        RESET,
    ],
    "mosaicker": [
        Interface("in", "microscope/image_raw", IMAGE, "See `microscope_topic`"),
        Interface(
            "out", "microscope/status", "endosight_ros/msg/MosaicStatus", "With the homography", "always"
        ),
        Interface(
            "out",
            "microscope/mosaic",
            IMAGE,
            "The piece in view, with the view outlined; transient local",
            "pictures",
        ),
        Interface("service", "~/save", TRIGGER, "Answers with the folder that it wrote"),
        SETTINGS,
        RESET._replace(meaning="Discard the mosaic"),
    ],
    "pullback": [
        Interface("in", "joint_states", JOINTS, "The robot's state; see `controller`"),
        Interface("in", "oct/warp", WARP, "As a heartbeat"),
        Interface(
            "out",
            "forward_position_controller/commands",
            "std_msgs/msg/Float64MultiArray",
            "See `controller`",
        ),
        Interface("action", "oct/pullback", "endosight_ros/action/Pullback", "Move, and keep a volume"),
        SETTINGS,
    ],
    "camera": [
        Interface("out", "image_raw", IMAGE, "A recording waits for a subscriber, and plays once"),
        Interface("out", "camera_info", CAMERA_INFO, "See `camera_info_url`"),
    ],
    "sim_robot": [
        Interface(
            "in", "forward_position_controller/commands", "std_msgs/msg/Float64MultiArray", "See `controller`"
        ),
        Interface("in", "~/fault", TEXT, "`jam`, `silent_joints`, `silent_oct`, or empty for none"),
        Interface("out", "joint_states", JOINTS, "Insertion, pullback and `bend`, 100 a second"),
        Interface("out", "oct/image_raw", IMAGE, "512 A-lines of 400 samples, each 30 µm"),
        Interface("out", "endoscope/image_raw", IMAGE, "256 pixels square"),
        Interface("out", "endoscope/camera_info", CAMERA_INFO, "Its calibration"),
        Interface("out", "~/true_warp", WARP, "The true angles, and the tip's position"),
        Interface("out", "~/true_pose", "geometry_msgs/msg/PoseStamped", "The camera's"),
    ],
}
STATUS_TOPICS = {"oct": "oct/warp", "endoscope": "endoscope/status", "microscope": "microscope/status"}
"""Where each stream's images get their verdict."""
