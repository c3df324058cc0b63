"""A mosaic as a file that a later run can resume."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.io.archives import read_archive, write_archive
from endosight.mosaic.album import View, ground
from endosight.mosaic.graph import Link
from endosight.mosaic.layout import Anchored, Layout
from endosight.mosaic.lens import Lens
from endosight.mosaic.masking import Glance

FORMAT_VERSION = 1
JPEG = [cv2.IMWRITE_JPEG_QUALITY, 96]


@dataclass(frozen=True)
class SavedMosaic:
    """The layout, what each node shows, the links between them, and the album's views."""

    layout: Layout
    keyframes: list[Glance]
    links: list[Link]
    views: dict[Hashable, View]

    def save(self, path: Path) -> None:
        """Write it. Frames become JPEGs, without any caption that was burnt into them."""
        views = list(self.views.values())
        write_archive(
            path,
            "mosaic",
            FORMAT_VERSION,
            compress=False,
            barrel=self.layout.lens.barrel,
            poses=self.layout.poses,
            pieces=self.layout.pieces,
            link_nodes=np.array(
                [(link.node, link.other, len(link.ours)) for link in self.links], int
            ).reshape(-1, 3),
            link_points=np.vstack(
                [np.zeros((0, 8)), *(np.c_[*link[2:4], link.firmness.reshape(-1, 4)] for link in self.links)]
            ),
            view_nodes=[view.place.node for view in views],
            view_poses=[view.place.node_from_frame for view in views],
            view_sharpness=[view.sharpness for view in views],
            view_covers=[slot is view.place for slot, view in self.views.items()],
            **{f"keyframe_{n}": _encoded(glance) for n, glance in enumerate(self.keyframes)},
            **{f"glance_{n}": _encoded(view.glance.blanked()) for n, view in enumerate(views)},
            **{
                f"frame_{n}": cv2.imencode(".jpg", _without_overlays(view), JPEG)[1]
                for n, view in enumerate(views)
            },
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        with read_archive(path, "mosaic", FORMAT_VERSION) as stored:
            keyframes = [_decoded(stored[f"keyframe_{n}"]) for n in range(len(stored["poses"]))]
            lens = Lens(keyframes[0].detail.shape, float(stored["barrel"]))
            layout, nodes = Layout(lens, stored["poses"], stored["pieces"]), stored["link_nodes"]
            points = np.split(stored["link_points"], nodes[:, 2].cumsum())
            links = [
                Link(node, other, own[:, :2].copy(), own[:, 2:4].copy(), own[:, 4:].reshape(-1, 2, 2).copy())
                for (node, other, _), own in zip(nodes.tolist(), points, strict=False)
            ]
            views: dict[Hashable, View] = {}
            columns = (stored[f"view_{name}"] for name in ("nodes", "poses", "sharpness", "covers"))
            for n, (node, pose, sharpness, covers) in enumerate(zip(*columns, strict=True)):
                frame = cv2.imdecode(stored[f"frame_{n}"], cv2.IMREAD_COLOR)
                small = cv2.resize(frame, lens.shape[::-1], interpolation=cv2.INTER_AREA)
                view = View(
                    frame, small, _decoded(stored[f"glance_{n}"]), Anchored(int(node), pose), float(sharpness)
                )
                views[view.place if covers else ground(view, layout)] = view
        return cls(layout, keyframes, links, views)


def _encoded(glance: Glance) -> Array:
    return cv2.imencode(".png", np.vstack([glance.detail, glance.field, glance.tissue, glance.uncovered]))[1]


def _decoded(encoded: Array) -> Glance:
    return Glance(*np.vsplit(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), 4))


def _without_overlays(view: View) -> Array:
    return cv2.copyTo(
        view.frame,
        cv2.resize(view.glance.uncovered, view.frame.shape[1::-1], interpolation=cv2.INTER_NEAREST),
    )
