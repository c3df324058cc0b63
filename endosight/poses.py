"""Rigid poses as 4 x 4 matrices, in metres."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from endosight.arrays import Array
from endosight.errors import InputError


def make_pose(position_m: Array, rotation: Rotation) -> Array:
    """The matrix of a position and a rotation."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.as_matrix(), position_m
    return pose


def pose_from_values(values: Array) -> Array:
    """The pose of a user's `x y z qx qy qz qw`."""
    if not np.isfinite(values).all() or abs(np.linalg.norm(values[3:]) - 1) > 0.02:
        raise InputError("a pose needs finite numbers and a unit quaternion")
    return make_pose(values[:3], Rotation.from_quat(values[3:]))


def values_from_pose(pose: Array) -> Array:
    """`x y z qx qy qz qw` of a pose."""
    return np.r_[pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat()]


def transformed(pose: Array, points: Array) -> Array:
    """Points (n, 3) of the pose's own frame, in the frame that it is given in."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def nudge(pose: Array, step: Array) -> Array:
    """Move a pose by (x, y, z) and turn it in place by a rotation vector, both along the fixed axes."""
    moved = pose.copy()
    moved[:3, 3] += step[:3]
    moved[:3, :3] = cv2.Rodrigues(step[3:6])[0] @ pose[:3, :3]
    return moved
