"""The live view's page, on viser. Imports no ROS."""

import contextlib
import io
from collections.abc import Mapping
from html import escape
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import viser

from endosight.arrays import Array
from endosight.images import as_bgr8, shrink, stretch
from endosight.poses import values_from_pose

HOST = "127.0.0.1"
UNITS_PER_M = 100.0
"""The viewer's controls suit a scene of about ten units."""
PICTURES = {"before": "OCT before", "after": "OCT after", "endoscope": "Endoscope", "mosaic": "Mosaic"}
PICTURE_PX = 640
LEVEL_COLOURS = ("#2b8a3e", "#e67700", "#c92a2a", "#868e96")
WALL_RGB, PATH_RGB, SURFACE_RGB = (205, 140, 130), (30, 100, 220), (20, 160, 90)


class _PrivateServer(viser.ViserServer):
    """On its own, viser serves any website that the user has open, and makes a public tunnel on request."""

    def __init__(self, port: int) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            super().__init__(HOST, port, "Endosight", verbose=False)
        self._websock_server.on_client_connect(self._refuse_other_sites)

    def request_share_url(self, verbose: bool = True) -> None:
        return None

    async def _refuse_other_sites(self, client: Any) -> None:
        socket: Any = self._websock_server._live_connections[client.client_id]
        origin, host = (socket.request.headers.get(name, "") for name in ("Origin", "Host"))
        if origin != f"http://{host}" or urlsplit(origin).hostname not in (HOST, "localhost"):
            await socket.close(1008, "This page is for its own origin only.")


class LivePage:
    """Shows what it is given, and has no control that reaches back."""

    def __init__(self, port: int) -> None:
        self._server = server = _PrivateServer(port)
        self.url = f"http://{HOST}:{server.get_port()}"
        server.gui.configure_theme(show_share_button=False, show_logo=False)
        server.gui.main_panel.dock_right()
        self._states = server.gui.add_html("")
        panel, blank = server.gui.add_panel(), np.zeros((8, 8, 3), np.uint8)
        with panel.add_tab("OCT"):
            self._pictures = {
                n: server.gui.add_image(blank, label=PICTURES[n], format="jpeg") for n in ("before", "after")
            }
        panel.dock_left()
        self._pictures |= {
            n: server.gui.add_image(blank, label=PICTURES[n], format="jpeg", visible=False)
            for n in ("endoscope", "mosaic")
        }
        self._scope = server.scene.add_camera_frustum(
            "/scope", 1.4, 1.0, scale=0.4, color=PATH_RGB, thickness=0.06, visible=False
        )

    @property
    def is_watched(self) -> bool:
        """Whether a browser has the page open."""
        return bool(self._server.get_clients())

    def show_states(self, states: Mapping[str, tuple[int, str]]) -> None:
        """Each node's diagnostic level and message."""
        rows = (
            f'<div><b style="color:{LEVEL_COLOURS[level]}">{escape(name)}</b> {escape(message)}</div>'
            for name, (level, message) in sorted(states.items())
        )
        self._states.content = (
            f'<div id="states" style="padding:0 .75em .5em;font-size:.8em">{"".join(rows)}</div>'
        )

    def show_picture(self, name: str, frame: Array) -> None:
        """One of `PICTURES`, from a grey or BGR frame."""
        small = shrink(frame, PICTURE_PX)
        self._pictures[name].image = as_bgr8(small if small.dtype == np.uint8 else stretch(small))[..., ::-1]
        self._pictures[name].visible = True

    def show_lumen(self, points_m: Array) -> None:
        """The wall, seen from the patient's front."""
        self._show_points("/lumen", points_m, WALL_RGB, 0.02)
        middle, size = (
            UNITS_PER_M * each
            for each in ((points_m.min(0) + points_m.max(0)) / 2, np.ptp(points_m, axis=0).max())
        )
        cameras: list[Any] = [client.camera for client in self._server.get_clients().values()]
        for camera in self._server.initial_camera, *cameras:
            camera.position, camera.look_at = middle - (0, size, 0), middle

    def show_scope(self, ct_from_camera: Array | None) -> None:
        """Without a pose, the scope is not drawn."""
        self._scope.visible = ct_from_camera is not None
        if ct_from_camera is not None:
            values = values_from_pose(ct_from_camera)
            self._scope.position, self._scope.wxyz = UNITS_PER_M * values[:3], np.roll(values[3:], 1)

    def show_path(self, points_m: Array) -> None:
        """Where the scope has been."""
        self._show_points("/path", points_m, PATH_RGB, 0.08)

    def show_surface(self, points_m: Array) -> None:
        """The wall that OCT has seen, in the CT."""
        self._show_points("/surface", points_m, SURFACE_RGB, 0.04)

    def close(self) -> None:
        """Stop serving."""
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()

    def _show_points(self, name: str, points_m: Array, rgb: tuple[int, int, int], size: float) -> None:
        points = (UNITS_PER_M * points_m).astype(np.float32)
        self._server.scene.add_point_cloud(
            name, points, rgb, point_size=size, point_shape="circle", precision="float32"
        )
