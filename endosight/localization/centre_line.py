"""The tree of centre lines through a lumen, with its radii and segments."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage, sparse, spatial

from endosight.arrays import Array

MAX_NODES = 400_000
NARROWEST_VOXELS = 1.0
COVER_RADII = 2.0
"""A pocket that ends within this many radii of a line is part of its wall, and gets no branch."""
SHORTEST_BRANCH_VOXELS = 6
SPACING_VOXELS = 1.5
LONGEST_SEGMENT_M = 0.15


@dataclass(frozen=True)
class Place:
    """Where a point lies along the tree."""

    segment: int
    distance_m: float
    """From the lumen's opening."""
    radius_m: float
    offset_m: float
    """From the centre line."""


@dataclass(frozen=True)
class CentreLine:
    """Stations at even steps. Station 0 is the opening and its own parent. Parents precede children."""

    points_m: Array
    parent: Array
    radius_m: Array
    """Of the largest sphere that fits."""

    @classmethod
    def trace(cls, clearance_m: Array, origin_m: Array, voxel_m: float, opens_upward: bool) -> Self:
        """Find the tree of the widest connected lumen in a distance field."""
        stride = int(np.ceil((np.count_nonzero(clearance_m > 0) / MAX_NODES) ** (1 / 3)))
        coarse = clearance_m[::stride, ::stride, ::stride] / voxel_m
        nodes = np.argwhere(coarse > NARROWEST_VOXELS * stride)
        radii = coarse[tuple(nodes.T)]
        lines = _lines(_neighbours(nodes), stride * nodes, radii, opens_upward)

        points, parent = lines[0][:1], np.zeros(1, int)
        for line in lines:
            fork = int(np.linalg.norm(points - line[0], axis=1).argmin())
            stations = _even(np.vstack([points[fork], line[1:]]), 2.5 * stride)[1:]
            parent = np.r_[parent, np.r_[fork, len(points) + np.arange(len(stations))][:-1]]
            points = np.vstack([points, stations])
        return cls(
            origin_m + voxel_m * points, parent, ndimage.map_coordinates(clearance_m, points.T, order=1)
        )

    @cached_property
    def distance_m(self) -> Array:
        """Each station's distance from the opening."""
        distance_m = np.linalg.norm(self.points_m - self.points_m[self.parent], axis=1)
        for station, parent in enumerate(self.parent):
            distance_m[station] += distance_m[parent]
        return distance_m

    @cached_property
    def segment(self) -> Array:
        """Each station's segment, numbered by distance from the opening. One starts where a fork ends."""
        is_fork = np.bincount(self.parent[1:], minlength=len(self.parent)) > 1
        first, fork_end_m = np.zeros(len(self.parent), int), np.full(len(self.parent), np.inf)
        for station, parent in enumerate(self.parent):
            # Within a radius of the point where their lines part, the branches are still one lumen.
            end_m = self.distance_m[parent] + self.radius_m[parent] if is_fork[parent] else fork_end_m[parent]
            is_new = self.distance_m[station] > min(end_m, self.distance_m[first[parent]] + LONGEST_SEGMENT_M)
            first[station], fork_end_m[station] = (station, np.inf) if is_new else (first[parent], end_m)
        starts, index = np.unique(first, return_inverse=True)
        return self.distance_m[starts].argsort(kind="stable").argsort()[index]

    def nearest(self, point_m: Array) -> int:
        """The station closest to a point."""
        return int(np.square(self.points_m - point_m).sum(axis=1).argmin())

    def locate(self, point_m: Array) -> Place:
        """The place of a point in the lumen."""
        station = self.nearest(point_m)
        offset_m, heading = point_m - self.points_m[station], self.heading(station)
        along_m = float(offset_m @ heading)
        return Place(
            int(self.segment[station]),
            float(self.distance_m[station]) + along_m,
            float(self.radius_m[station]),
            float(np.linalg.norm(offset_m - along_m * heading)),
        )

    def heading(self, station: int) -> Array:
        """The unit vector away from the opening."""
        station = max(station, 1)
        step_m = self.points_m[station] - self.points_m[self.parent[station]]
        return step_m / np.linalg.norm(step_m)

    def route_to(self, station: int) -> Array:
        """The stations from the opening to this one."""
        route = [station]
        while route[-1]:
            route.append(self.parent[route[-1]])
        return np.array(route[::-1])

    def behind(self, stations: Array, reach_m: Array) -> Array:
        """The stations that lie `reach_m` closer to the opening, or the opening itself."""
        wanted_m = self.distance_m[stations] - reach_m
        while (short := (self.distance_m[stations] > wanted_m) & (stations > 0)).any():
            stations = np.where(short, self.parent[stations], stations)
        return stations


def _neighbours(nodes: Array) -> sparse.coo_array:
    """The distance between each pair of voxels that touch."""
    strides = np.array([1 << 40, 1 << 20, 1])
    keys, starts, ends, lengths = (nodes + 1) @ strides, [], [], []
    for step in list(itertools.product((-1, 0, 1), repeat=3))[14:]:
        found = np.searchsorted(keys, keys + step @ strides).clip(max=len(keys) - 1)
        starts.append(np.flatnonzero(keys[found] == keys + step @ strides))
        ends.append(found[starts[-1]])
        lengths.append(np.full(len(ends[-1]), np.linalg.norm(step)))
    pairs = np.concatenate(starts).astype(np.int32), np.concatenate(ends).astype(np.int32)
    return sparse.coo_array((np.concatenate(lengths), pairs), shape=(len(nodes),) * 2)


def _lines(lengths: sparse.coo_array, nodes: Array, radii: Array, opens_upward: bool) -> list[Array]:
    """Paths of voxels, longest first. Each later one starts beside an earlier one."""
    _, piece = sparse.csgraph.connected_components(lengths, directed=False)
    is_main = piece == np.bincount(piece, radii).argmax()
    height = nodes[:, 2] * (1 if opens_upward else -1) + 1.5 * radii
    root = int(np.where(is_main & (radii > 0.4 * radii[is_main].max()), height, -np.inf).argmax())

    costs = lengths.copy()
    costs.data *= (radii[costs.row] + radii[costs.col]) ** -3.0
    _, previous = sparse.csgraph.dijkstra(costs, directed=False, indices=root, return_predecessors=True)
    remoteness = sparse.csgraph.dijkstra(lengths, directed=False, indices=root)

    lines: list[Array] = []
    index = spatial.KDTree(nodes)
    is_covered, is_joined = ~is_main, np.arange(len(nodes)) == root
    for end in np.argsort(-(remoteness + radii / 2), kind="stable"):
        if is_covered[end]:
            continue
        path = [end]
        while not is_joined[path[-1]]:
            path.append(previous[path[-1]])
        for node in path[::3]:
            near = np.array(index.query_ball_point(nodes[node], COVER_RADII * radii[node] + 2))
            gap = np.linalg.norm(nodes[near] - nodes[node], axis=1)
            is_joined[near[gap < 0.25 * radii[node]]] = True
            # A neighbouring loop or branch is close, too, but not by way of the lumen.
            is_covered[near[np.abs(remoteness[near] - remoteness[node]) < 2 * gap + 2]] = True
        is_joined[path] = True
        line = _without_tail(nodes[path[::-1]], radii[path[::-1]])
        is_branch = np.linalg.norm(line[-1] - line[0]) > 1.5 * radii[path[-1]] + SHORTEST_BRANCH_VOXELS
        if not lines or (is_branch and remoteness[end] > COVER_RADII * radii.max()):
            lines.append(line.astype(float))
    return lines


def _without_tail(line: Array, radii: Array) -> Array:
    """A line without the last stretch, which runs from the middle of a dead end into its wall."""
    is_tail = radii - radii[-1] > 0.7 * np.linalg.norm(line - line[-1], axis=1)
    return line[: max(int(np.r_[is_tail, True].argmax()) + 1, 2)]


def _even(line: Array, blur: float) -> Array:
    """A smooth line with the same ends, at even steps."""

    def resampled(points: Array, step: float) -> Array:
        along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
        at = np.linspace(0, along[-1], max(round(along[-1] / step), 1) + 1)
        return np.column_stack([np.interp(at, along, axis) for axis in points.T])

    margin = int(4 * blur)
    padded = np.pad(resampled(line, 1), ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return resampled(ndimage.gaussian_filter1d(padded, blur, axis=0)[margin:-margin], SPACING_VOXELS)
