"""Run the pipelines on a bag's inputs, with its recorded settings, in a ROS domain that has no robot."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import LogInfo, OpaqueFunction

from endosight.io.bags import Bag
from endosight_nodes.launching import argument, configured, node_arguments, own_domain, switch
from endosight_nodes.network import confinement
from endosight_nodes.replaying import recorded_parameters, recorded_streams
from endosight_nodes.rig import STREAMS
from endosight_nodes.settings import PlayerParameters

SWITCHES = {"oct": "oct", "endoscope": "localization", "microscope": "mosaic"}
ARGUMENTS = {"oct_stabilizer": ["reference", "output"], "localizer": ["map"], "mosaicker": ["output"]}
TOPICS = ["oct_topic", "endoscope_topic", "microscope_topic", "joint_topic"]
PLAYED = {f"{stream}_topic": f"{stream}/image_raw" for stream in STREAMS} | {"joint_topic": "joint_states"}


def start_graph(context: LaunchContext) -> list[Action]:
    """A pipeline for each stream that the bag has, until the player ends. There is no pullback node."""
    given = context.launch_configurations
    playing = PlayerParameters.parse(
        {name: given[name] for name in ("bag", "rate", "loop", *TOPICS) if given[name]}
    )
    bag = Bag(Path(playing.bag))
    streams = [stream for stream in recorded_streams(bag, playing) if given[SWITCHES[stream]] == "true"]
    if not streams:
        raise ValueError("every pipeline that the bag has images for is switched off")
    environment = confinement(int(given["domain"])) if given["domain"] else own_domain(context)
    shared = PLAYED | {"transport": "auto", "use_sim_time": True}

    actions = [LogInfo(msg=f"To listen in: export ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']}")]
    if given["record"]:
        actions.append(configured("recorder", given, shared | {"bag": given["record"]}, environment))
    if given["viewer"] == "true":
        actions.append(configured("viewer", given, shared, environment))
    for name in (STREAMS[stream] for stream in streams):
        overrides = shared | {key: given[key] for key in ARGUMENTS[name] if given[key]}
        actions.append(configured(name, given, overrides, environment, recorded_parameters(bag, name)))
    player = playing.model_dump(include={"bag", "rate", "loop", *TOPICS}) | {"streams": streams}
    return [*actions, configured("player", given, player, environment, is_last=True)]


def generate_launch_description() -> LaunchDescription:
    """The replay."""
    return LaunchDescription(
        [
            *node_arguments(),
            argument("bag", "A rosbag2, in MCAP or sqlite3."),
            argument("rate", "How fast to play.", "1.0"),
            switch("loop", "Start over at the end.", "false"),
            *(
                switch(name, "Run this pipeline, if the bag has its images.", "true")
                for name in SWITCHES.values()
            ),
            *(argument(name, "The bag's topic, if it has another name than Endosight's.") for name in TOPICS),
            argument("map", "In place of the recorded map."),
            argument("reference", "In place of the recorded sheath reference."),
            argument("output", "The folder that volumes and mosaics go in."),
            argument("record", "A new folder to record the replay in."),
            switch("viewer", "Serve the live view on 127.0.0.1.", "false"),
            argument("domain", "A ROS domain with no robot in it. Empty takes an unused one."),
            OpaqueFunction(function=start_graph),
        ]
    )
