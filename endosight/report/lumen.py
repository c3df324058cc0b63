"""Pictures of a lumen in three dimensions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import ndimage

from endosight.arrays import Array
from endosight.io.volumes import Volume
from endosight.localization.lumen_map import LumenMap
from endosight.report.pictures import render

AXIS_NAMES = ("left (mm)", "posterior (mm)", "superior (mm)")
NUMBERED_SEGMENTS = 16
CT_WINDOW_HU = (-1000, 300)


def paths_in_lumen(lumen: LumenMap, paths_m: Mapping[str, Array]) -> Array:
    """Positions (n, 3) by label, in the lumen as seen from the front and from the patient's left."""
    figure = Figure((9.6, 5.4), layout="constrained")
    for across, axes in enumerate(figure.subplots(1, 2)):
        _draw_wall(axes, lumen, across)
        for rank, (name, path_m) in enumerate(paths_m.items()):
            width = 1.5 + 2.5 * (len(paths_m) - 1 - rank)
            axes.plot(*(1000 * path_m[:, [across, 2]].T), label=name, linewidth=width)
    axes.legend(frameon=False)
    return render(figure)


def map_check(lumen: LumenMap, ct: Volume | None) -> Array:
    """The wall with its centre line by segment, and its outline on three slices of any CT."""
    figure = Figure((12, 6.5 if ct is None else 10.5), layout="constrained")
    grid, line = (
        figure.add_gridspec(1 if ct is None else 2, 6, height_ratios=[1.6, 1][: 1 if ct is None else 2]),
        lumen.centre_line,
    )
    for across in range(2):
        axes, points_mm = (
            figure.add_subplot(grid[0, 3 * across : 3 * across + 3]),
            1000 * line.points_m[:, [across, 2]],
        )
        _draw_wall(axes, lumen, across)
        axes.scatter(
            points_mm[:, 0],
            points_mm[:, 1],
            c=line.segment % 10,
            cmap="tab10",
            vmin=0,
            vmax=9,
            s=4,
            linewidths=0,
        )
        axes.plot(*points_mm[0], "k*", markersize=11, label="opening")
        for segment in np.argsort(-np.bincount(line.segment, line.radius_m**2))[:NUMBERED_SEGMENTS]:
            axes.annotate(
                f" {segment}", tuple(np.median(points_mm[line.segment == segment], axis=0)), fontsize=8
            )
    axes.legend(frameon=False)
    if ct is not None:
        for column, height_m in enumerate(np.quantile(line.points_m[:, 2], [0.9, 0.6, 0.3])):
            _draw_slice(figure.add_subplot(grid[1, 2 * column : 2 * column + 2]), lumen, ct, height_m)
    return render(figure)


def _extent_mm(lumen: LumenMap, *axes: int) -> tuple[float, ...]:
    sides = lumen.origin_m[:, None] + lumen.voxel_m * (np.outer(lumen.clearance_m.shape, [0, 1]) - 0.5)
    return tuple(1000 * sides[list(axes)].ravel())


def _draw_wall(axes: Axes, lumen: LumenMap, across: int) -> None:
    """The outside of the wall, shaded by its slope."""
    clearance_m = lumen.clearance_m if across == 0 else lumen.clearance_m[::-1].swapaxes(0, 1)
    first = (clearance_m > 0).argmax(axis=1)[:, None]
    inside, before = (np.take_along_axis(clearance_m, first - back, 1)[:, 0] for back in (0, 1))
    depth = first[:, 0] - inside / np.maximum(inside - before, 1e-9)
    facing = 1 / np.sqrt(1 + np.square(np.gradient(depth)).sum(axis=0))
    shade = np.where(inside > 0, 0.5 + 0.42 * facing, 1)
    axes.imshow(shade.T, "gray", vmin=0, vmax=1, origin="lower", extent=_extent_mm(lumen, across, 2))  # type: ignore[arg-type]
    axes.set(xlabel=AXIS_NAMES[across], ylabel=AXIS_NAMES[2])
    axes.spines[["top", "right"]].set_visible(False)


def _draw_slice(axes: Axes, lumen: LumenMap, ct: Volume, height_m: float) -> None:
    layer = round((height_m - lumen.origin_m[2]) / lumen.voxel_m)
    origin_m = lumen.origin_m + lumen.voxel_m * np.array([0, 0, layer])
    plane = Volume.upright(lumen.clearance_m[:, :, layer : layer + 1], origin_m, np.full(3, lumen.voxel_m))
    index_from_plane = np.linalg.solve(ct.ct_from_index, plane.ct_from_index)
    units = ndimage.affine_transform(ct.values, index_from_plane, output_shape=plane.values.shape, order=1)
    placing: dict[str, Any] = {"origin": "lower", "extent": _extent_mm(lumen, 0, 1)}
    axes.imshow(units[..., 0].T.clip(*CT_WINDOW_HU), "gray", **placing)
    axes.contour(plane.values[..., 0].T, [0], colors="red", linewidths=0.7, **placing)
    axes.set(xlabel=AXIS_NAMES[0], ylabel=AXIS_NAMES[1], title=f"superior {1000 * height_m:.0f} mm")
    axes.invert_yaxis()
