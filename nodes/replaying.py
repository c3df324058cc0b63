"""What a bag holds for a replay. Imports no ROS."""

from typing import Any

from endosight.errors import InputError
from endosight.io.bags import COMPRESSED, IMAGE, Bag

from .rig import STREAMS
from .settings import PARAMETERS, PlayerParameters

NOT_REPLAYED = ("controller", "controller_name", "transport", "output", "device")
"""These, and the topics, belong to the recording's robot and computer."""


def recorded_streams(bag: Bag, parameters: PlayerParameters) -> dict[str, str]:
    """The bag's image topic for each stream that is to be played."""
    found = {
        stream: bag.find_images(parameters.image_topic(stream)) for stream in parameters.streams or STREAMS
    }
    named = [s for s in found if parameters.streams or parameters.image_topic(s) != f"{s}/image_raw"]
    if missing := [s for s in named if not found[s]] or ([] if any(found.values()) else list(found)):
        choices = ", ".join(topic for topic, about in bag.topics.items() if about.kind in (IMAGE, COMPRESSED))
        settings = " or ".join(f"{stream}_topic" for stream in missing)
        raise InputError(f"{bag.path}: set {settings} to one of its image topics: {choices or 'none'}")
    return {stream: topic for stream, topic in found.items() if topic}


def recorded_parameters(bag: Bag, node: str) -> dict[str, Any]:
    """Those with which a pipeline ran, as far as they bear on its results."""
    return {
        name: value
        for name, value in bag.settings(node).items()
        if name in PARAMETERS[node].model_fields
        and name not in NOT_REPLAYED
        and not name.endswith("_topic")
        and value != []
    }
