"""The paper's first frame: the virtual view whose ISD descriptor lies closest to the camera's."""

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation

from endosight.arrays import Array
from endosight.devices import pick_device
from endosight.layers import WEIGHTS, for_inference
from endosight.localization.depth import network_input
from endosight.localization.depth_net import SIDE_PX
from endosight.localization.isd_net import IsdNet
from endosight.localization.lumen_map import LumenMap
from endosight.localization.sightlines import sightlines
from endosight.localization.view import Sight, grid_rays
from endosight.localization.virtual import virtual_view
from endosight.poses import make_pose
from endosight.settings import Device

ROLLS_DEG = range(0, 360, 15)
BATCH_SIZE = 32


class Retrieval:
    """The descriptors of the map from every sightline, as one camera would see it."""

    def __init__(self, lumen: LumenMap, sight: Sight, device: Device) -> None:
        self.half_angle_rad, self._device = sight.half_angle_rad, pick_device(device)
        self._net = for_inference(IsdNet(), WEIGHTS / "isd.safetensors", self._device)
        self._poses, rays = sightlines(lumen), grid_rays(sight.half_angle_rad, SIDE_PX)
        views = torch.from_numpy(np.array([virtual_view(lumen, pose, rays) for pose in self._poses]))
        valid = network_input(sight)[1]
        self._descriptors = torch.cat(
            [
                self._describe(batch[:, None].expand(-1, 3, -1, -1) / 255, valid)
                for batch in views.split(BATCH_SIZE)
            ]
        )

    def closest(self, sight: Sight) -> Array:
        """The pose of the closest virtual view. The descriptor knows roll, so the view is tried at each."""
        colours, masks, _ = zip(*(network_input(_rolled(sight, roll)) for roll in ROLLS_DEG), strict=True)
        distance = torch.cdist(self._descriptors, self._describe(torch.cat(colours), torch.cat(masks)))
        view, roll = divmod(int(distance.argmin()), len(ROLLS_DEG))
        return self._poses[view] @ make_pose(
            np.zeros(3), Rotation.from_euler("z", ROLLS_DEG[roll], degrees=True)
        )

    @torch.inference_mode()
    def _describe(self, colour: torch.Tensor, valid: torch.Tensor) -> torch.Tensor:
        """Each view's descriptor, then its mirror image's, whose errors are partly other ones."""
        colour, valid = colour.to(self._device), valid.to(self._device)
        return torch.cat([self._net(colour, valid)[0], self._net(colour.flip(3), valid.flip(3))[0]], 1).cpu()


def _rolled(sight: Sight, roll_deg: float) -> Sight:
    side = len(sight.mask)
    turn = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, -roll_deg, 1)
    colour, mask = (cv2.warpAffine(image, turn, (side, side)) for image in (sight.colour, sight.mask))
    return Sight(colour, mask, sight.half_angle_rad)
