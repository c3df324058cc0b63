"""The pose graph, which spreads the error of a chain of keyframes over the loops that it closes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from endosight.arrays import Array
from endosight.mosaic.homography import BASIS, fit, project, slopes, translation
from endosight.mosaic.layout import Layout
from endosight.mosaic.lens import Lens

STEPS = 3
OUTLIER = 20
DAMPING = 1e-6
TOLERANCE_PX = 2.0
NOISE_FLOOR = 0.02
BARREL_LINKS = 3
BARREL_STEP = 0.002
MIN_BARREL, MAX_BARREL = 0.008, 0.25


class Link(NamedTuple):
    """The pixels (n, 2) at which two keyframes show the same points."""

    node: int
    other: int
    ours: Array
    theirs: Array
    firmness: Array
    """(n, 2, 2), as the flow gives it."""


class _Measure(NamedTuple):
    node: int
    other: int
    other_from_node: Array
    information: Array
    barrel: float
    barrel_weight: float


class PoseGraph:
    """Each piece's first node stays put. Inside, frames are centred and of unit size, for conditioning."""

    def __init__(self, layout: Layout) -> None:
        self.layout, (height, width) = layout, layout.lens.shape
        self.links: list[Link] = []
        self._measures: list[_Measure] = []
        self._to_unit = np.diag([2 / width, 2 / width, 1]) @ translation(-width / 2, -height / 2)

    def link(self, link: Link) -> None:
        """Take note of a link. It moves nothing before `relaxed`. Its `node` is the later one."""
        self.links.append(link)
        self._measure(link, self.layout.lens)

    def relaxed(self, first: int = 0) -> Layout:
        """The layout that fits all links best, by Gauss-Newton on the nodes from `first` on.

        Pieces that a link joins become one.
        """
        if not (measures := [measure for measure in self._measures if measure.node >= first]):
            return self.layout
        own, other, measured, information, _, _ = map(np.array, zip(*measures, strict=True))
        poses, pieces, to_pixels = (
            self.layout.poses.copy(),
            self.layout.pieces.copy(),
            np.linalg.inv(self._to_unit),
        )
        for n in np.flatnonzero(pieces[own] != pieces[other]):
            shift = poses[other[n]] @ measured[n] @ np.linalg.inv(poses[own[n]])
            kept, joined = sorted(pieces[[own[n], other[n]]])
            if kept != joined:
                poses[pieces == joined] = (
                    shift if pieces[own[n]] == joined else np.linalg.inv(shift)
                ) @ poses[pieces == joined]
                pieces[pieces == joined] = kept

        poses, measured, count = poses @ to_pixels, self._to_unit @ measured @ to_pixels, len(own)
        # Each link's error is a small homography in the other node's frame.
        undone, is_free = np.linalg.inv(measured), np.arange(len(poses)) >= first
        is_free[np.unique(pieces, return_index=True)[1]] = False
        carried = _parameters(measured[:, None] @ BASIS @ undone[:, None]).swapaxes(1, 2)
        by_own, by_other = (
            sparse.bsr_array((blocks, nodes, np.arange(count + 1)), (8 * count, 8 * len(poses)))
            for blocks, nodes in ((carried, own), (np.tile(np.eye(8), (count, 1, 1)), other))
        )
        jacobian = (by_own - by_other).tocsc()[:, np.repeat(is_free, 8)]
        for round_ in range(STEPS):
            gaps = np.linalg.solve(poses[other], poses[own]) @ undone
            error = _parameters(gaps / gaps[:, 2:, 2:])
            # A new loop has had its say after the first step. A link that still disagrees is a wrong one.
            squares = np.einsum("ni,nij,nj->n", error, information, error)
            trust = 1 / (1 + bool(round_) * squares / (OUTLIER * (np.median(squares) + 8)))
            blocks = information * trust[:, None, None], np.arange(count), np.arange(count + 1)
            weighted = jacobian.T @ sparse.bsr_array(blocks)
            normal = (weighted @ jacobian + DAMPING * sparse.identity(jacobian.shape[1])).tocsc()
            step = spsolve(normal, -weighted @ error.ravel())
            poses[is_free] += poses[is_free] @ np.tensordot(step.reshape(-1, 8), BASIS, 1)
        poses = poses @ self._to_unit
        return replace(self.layout, poses=poses / poses[:, 2:, 2:], pieces=pieces)

    def _measure(self, link: Link, lens: Lens) -> None:
        ours, theirs = lens.straighten(link.ours), lens.straighten(link.theirs)
        if fitted := fit(ours, theirs, TOLERANCE_PX, link.firmness):
            homography, agree = fitted
            roots = np.linalg.cholesky(link.firmness[agree]).swapaxes(1, 2)
            errors = roots @ (project(homography, ours) - theirs)[agree, :, None]
            rows = (roots @ slopes(project(self._to_unit, theirs[agree])).reshape(-1, 2, 8)).reshape(-1, 8)
            rows /= np.hypot(np.median(np.abs(errors)), NOISE_FLOOR)
            suggestion = lens.suggestion(link.ours[agree], link.theirs[agree], homography)
            self._measures.append(_Measure(link.node, link.other, homography, rows.T @ rows, *suggestion))

    def fit_lens(self) -> None:
        """Take the barrel that the links suggest, if they clearly agree on it, and measure them again."""
        if len(self._measures) < BARREL_LINKS:
            return
        barrels, weights = np.array([measure[-2:] for measure in self._measures]).T
        order, lens = np.argsort(barrels), self.layout.lens
        low, barrel, high = np.interp(
            [0.25, 0.5, 0.75], weights[order].cumsum() / weights.sum(), barrels[order]
        )
        # Relief mimics a lens in any one link, but not alike in all.
        barrel *= max(MIN_BARREL, 4 * (high - low)) < abs(barrel) < MAX_BARREL
        if abs(barrel - lens.barrel) > BARREL_STEP:
            self.layout, self._measures = replace(self.layout, lens=Lens(lens.shape, float(barrel))), []
            for link in self.links:
                self._measure(link, self.layout.lens)


def _parameters(changes: Array) -> Array:
    """The mix of `BASIS` in each (3, 3) matrix. Any multiple of the identity changes nothing."""
    return (changes - changes[..., 2:, 2:] * np.eye(3)).reshape(*changes.shape[:-2], 9)[..., :8]
