"""Charts and composites, as 8-bit pictures."""

from collections.abc import Sequence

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
    return render(figure)


def en_face(before: Sequence[Array], after: Sequence[Array], stride: int = 1) -> Array:
    """The unrolled wall before and after stabilization, with every `stride`th frame across."""
    figure = Figure((9.6, 6.4), layout="constrained")
    for axes, title, columns in zip(figure.subplots(2), ("Before", "After"), (before, after), strict=True):
        axes.imshow(
            stretch(np.transpose(columns)), "gray", aspect="auto", extent=(0, stride * len(columns), 360, 0)
        )
        axes.set(title=title, ylabel="angle (°)", yticks=range(0, 361, 90))
    axes.set_xlabel("frame")
    return render(figure)


def depth_colours(range_m: Array) -> Array:
    """Near is bright, and NaN is black."""
    known = np.isfinite(range_m)
    nearness = -np.log(np.where(known, range_m, np.nanmedian(range_m)))
    return cv2.applyColorMap(stretch(nearness), cv2.COLORMAP_MAGMA) * known[..., None]


def render(figure: Figure) -> Array:
    """The BGR picture of a figure."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2BGR)
