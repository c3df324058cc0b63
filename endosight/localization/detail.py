"""A view's detail without its broad shading, and how that detail shifts as the camera moves."""

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel

BROAD_PX = 9


def detail_of(light: Array, valid: Array, saturation: float) -> tuple[Array, Array, Array]:
    """Band-pass a float32 picture that is zero where it is not `valid`.

    Returns:
        (side, side, 4): the detail, its slopes in x and y, and 1 where they hold. Then both inputs, blurred.
    """
    fine, fine_share = (cv2.GaussianBlur(image, (5, 5), 0) for image in (light, valid))
    broad, broad_share = (cv2.blur(image, (BROAD_PX, BROAD_PX)) for image in (light, valid))
    detail = fine / (fine_share + 1e-6) - broad / (broad_share + 1e-6)
    detail /= np.abs(detail) + np.float32(saturation)
    slopes = [cv2.Sobel(detail, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
    return cv2.merge([detail, *slopes, (broad_share > 0.9).astype(np.float32)]), fine, fine_share


@kernel("(f4[:, :, ::1], f8[:, ::1], f8[:, ::1], f8, f8)")
def look_up_detail(
    level: Array, points: Array, pose: Array, dilation: float, half_angle_rad: float
) -> tuple[Array, Array]:
    """The detail where points appear to a moved camera, and its derivatives (n, 7); zeros out of sight."""
    values, rows, widening = np.zeros(len(points)), np.zeros((len(points), 7)), np.exp(dilation)
    focal, middle = len(level) / (2 * half_angle_rad), (len(level) - 1) / 2
    for n in range(len(points)):
        a, b, c = points[n, 0] - pose[0, 3], points[n, 1] - pose[1, 3], points[n, 2] - pose[2, 3]
        x = (a * pose[0, 0] + b * pose[1, 0] + c * pose[2, 0]) * widening
        y = (a * pose[0, 1] + b * pose[1, 1] + c * pose[2, 1]) * widening
        z = a * pose[0, 2] + b * pose[1, 2] + c * pose[2, 2]
        aside = np.sqrt(x * x + y * y) + 1e-12
        angle, cos, sin = np.arctan2(aside, z), x / aside, y / aside
        u, v = middle + focal * angle * cos, middle + focal * angle * sin
        if not (0 <= u < len(level) - 1 and 0 <= v < len(level) - 1):
            continue
        i, j = int(v), int(u)
        value = du = dv = valid = 0.0
        for di in range(2):
            for dj in range(2):
                share = (1 - abs(i + di - v)) * (1 - abs(j + dj - u))
                value += share * level[i + di, j + dj, 0]
                du += share * level[i + di, j + dj, 1]
                dv += share * level[i + di, j + dj, 2]
                valid += share * level[i + di, j + dj, 3]
        if valid > 0.99:
            outward = focal * (du * cos + dv * sin) / (aside * aside + z * z)
            sideways = focal * (dv * cos - du * sin) * angle / aside
            gx, gy, gz = (
                outward * z * cos - sideways * sin,
                outward * z * sin + sideways * cos,
                -outward * aside,
            )
            values[n] = value
            # The turn between two frames is small, so either camera's axes serve for the derivatives.
            rows[n] = -gx, -gy, -gz, gy * z - gz * y, gz * x - gx * z, gx * y - gy * x, gx * x + gy * y
    return values, rows
