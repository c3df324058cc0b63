"""The pose graph, which spreads the error of a chain of keyframes over the loops that it closes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from endosight.arrays import Array
from endosight.mosaic.homography import project, translation

STEPS = 2
BASIS = np.eye(9)[:8].reshape(8, 3, 3)
"""A small homography is the identity plus a mix of these."""
DAMPING = 1e-6


@dataclass(frozen=True, eq=False)
class Anchored:
    """A place that moves with a node."""

    node: int
    node_from_frame: Array

    @property
    def is_node(self) -> bool:
        """Whether this is the node's own frame."""
        return np.array_equal(self.node_from_frame, np.eye(3))


class PoseGraph:
    """Node 0 stays put. Inside, frames are centred and of about unit size, for the sake of conditioning."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._to_unit = np.diag([2 / shape[1], 2 / shape[1], 1]) @ translation(-shape[1] / 2, -shape[0] / 2)
        self._to_pixels = np.linalg.inv(self._to_unit)
        self.poses: Array = np.zeros((0, 3, 3))
        """Per node, the homography from its frame to the mosaic."""
        self._links: list[tuple[int, int, Array, Array]] = []

    def pose(self, place: Anchored) -> Array:
        """The homography from a frame to the mosaic, as it stands now."""
        return self.poses[place.node] @ place.node_from_frame

    def add(self, mosaic_from_frame: Array) -> int:
        """Make a node."""
        self.poses = np.concatenate([self.poses, mosaic_from_frame[None]])
        return len(self.poses) - 1

    def link(self, node: int, seen: Anchored, points: Array) -> None:
        """Note where `node` lies on another one, going by these points (n, 2) of that other."""
        unit = np.c_[project(self._to_unit, points), np.ones(len(points))]
        moved = unit @ BASIS.swapaxes(1, 2)
        slopes = (moved[..., :2] - moved[..., 2:] * unit[:, :2]).reshape(8, -1)
        measured = self._to_unit @ seen.node_from_frame @ self._to_pixels
        self._links.append((node, seen.node, measured, slopes @ slopes.T))

    def relaxed(self) -> Array:
        """The poses that fit all links best, by Gauss-Newton."""
        own, other, measured, information = map(np.array, zip(*self._links, strict=True))
        poses, undone, count = self.poses @ self._to_pixels, np.linalg.inv(measured), len(own)

        # Each link's error is a small homography in the other node's frame.
        carried = _parameters(measured[:, None] @ BASIS @ undone[:, None]).swapaxes(1, 2)
        by_own, by_other = (
            sparse.bsr_array((blocks, nodes, np.arange(count + 1)), (8 * count, 8 * len(poses)))
            for blocks, nodes in ((carried, own), (np.tile(np.eye(8), (count, 1, 1)), other))
        )
        jacobian = (by_own - by_other).tocsc()[:, 8:]
        weighted = jacobian.T @ sparse.bsr_array((information, np.arange(count), np.arange(count + 1)))
        normal = (weighted @ jacobian + DAMPING * sparse.identity(jacobian.shape[1])).tocsc()
        for _ in range(STEPS):
            error = np.linalg.solve(poses[other], poses[own]) @ undone
            step = spsolve(normal, -weighted @ _parameters(error / error[:, 2:, 2:]).ravel())
            poses[1:] += poses[1:] @ np.tensordot(step.reshape(-1, 8), BASIS, 1)
        poses = poses @ self._to_unit
        return poses / poses[:, 2:, 2:]


def _parameters(changes: Array) -> Array:
    """The mix of `BASIS` in each (3, 3) matrix. Any multiple of the identity changes nothing."""
    return (changes - changes[..., 2:, 2:] * np.eye(3)).reshape(*changes.shape[:-2], 9)[..., :8]
