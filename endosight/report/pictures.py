"""Charts and composites, as 8-bit pictures."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from endosight.arrays import Array
from endosight.images import stretch


def chart(label: str, values: Sequence[float] | Array) -> Array:
    """A value against the frame's index. NaN leaves a gap."""
    figure = Figure((9.6, 2.4), layout="constrained")
    axes = figure.add_subplot(xlabel="frame", ylabel=label, xlim=(0, len(values)))
    axes.plot(values, linewidth=1)
    axes.spines[["top", "right"]].set_visible(False)
    return _render(figure)


def en_face(before: Sequence[Array], after: Sequence[Array], stride: int = 1) -> Array:
    """The unrolled wall before and after stabilization, with every `stride`th frame across."""
    figure = Figure((9.6, 6.4), layout="constrained")
    for axes, title, columns in zip(figure.subplots(2), ("Before", "After"), (before, after), strict=True):
        axes.imshow(
            stretch(np.transpose(columns)), "gray", aspect="auto", extent=(0, stride * len(columns), 360, 0)
        )
        axes.set(title=title, ylabel="angle (°)", yticks=range(0, 361, 90))
    axes.set_xlabel("frame")
    return _render(figure)


def paths_in_lumen(wall_m: Array, paths_m: Mapping[str, Array]) -> Array:
    """Positions (n, 3) by label, in the lumen as seen from the front and from the patient's left."""
    figure = Figure((9.6, 5.4), layout="constrained")
    for across, (axes, label) in enumerate(zip(figure.subplots(1, 2), ("left", "posterior"), strict=True)):
        axes.scatter(*(1000 * wall_m[:, [across, 2]].T), s=2, color="0.5", alpha=0.12, linewidths=0)
        for rank, (name, path_m) in enumerate(paths_m.items()):
            width = 1.5 + 2.5 * (len(paths_m) - 1 - rank)
            axes.plot(*(1000 * path_m[:, [across, 2]].T), label=name, linewidth=width)
        axes.set(xlabel=f"{label} (mm)", ylabel="superior (mm)", aspect="equal")
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return _render(figure)


def depth_colours(range_m: Array) -> Array:
    """Near is bright, and NaN is black."""
    known = np.isfinite(range_m)
    nearness = -np.log(np.where(known, range_m, np.nanmedian(range_m)))
    return cv2.applyColorMap(stretch(nearness), cv2.COLORMAP_MAGMA) * known[..., None]


def _render(figure: Figure) -> Array:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2BGR)
