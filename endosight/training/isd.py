"""The recipe of the ISD network: triplets of a camera's view, its virtual view, and one from elsewhere."""

import torch
from torch import Tensor
from torch.nn import functional

from endosight.localization.isd_net import IsdNet
from endosight.training.faults import Faults, mirrored
from endosight.training.loop import reduced_precision
from endosight.training.view_recipe import ViewRecipe
from endosight.training.views import Views

MARGIN = 0.5
SAME_PLACE_RADII = 1.0
HARDEST = 4
"""Each view is set against this many of the wrong views that look most like it."""


def _loss(net: IsdNet, views: Views, turn: int) -> tuple[Tensor, Tensor]:
    colour, virtual = mirrored(turn, views.colour / 255, views.virtual / 255)
    faults = Faults(colour)
    # One field for the batch, or its outline would tell which views belong together.
    valid = faults.field()[:1]
    pictures = torch.cat([_varied(faults, faults.camera(colour)), virtual.expand_as(colour)])
    with reduced_precision(colour.device):
        descriptors, features = net(pictures, valid)
        lines = net.decoder(features).float()
    structure = functional.binary_cross_entropy_with_logits(lines, _line_prior(pictures) * valid)

    distance = torch.cdist(*descriptors.chunk(2))
    position_m, radius_m = views.place.split([3, 1], dim=1)
    is_near = (position_m[:, None] - position_m).norm(dim=2) < SAME_PLACE_RADII * radius_m
    wrong = distance.masked_fill(is_near, 2).topk(HARDEST, largest=False).values
    right = distance.diagonal()[:, None]
    return (right - wrong + MARGIN).relu().mean() + 0.3 * structure, (right > wrong[:, :1]).float().mean()


def _varied(faults: Faults, colour: Tensor) -> Tensor:
    """Each picture in one of the paper's seven appearances."""
    without_highlights = torch.minimum(colour, faults.blur(colour, faults.uniform(2, 3)) + 0.05)
    appearances = [
        colour,
        colour * faults.uniform(0.5, 0.9),
        without_highlights,
        (colour * faults.uniform(1.1, 1.5)).clamp(max=1),
        colour.mean(1, keepdim=True).expand_as(colour),
        faults.noise(colour, faults.uniform(0.005, 0.03)),
        faults.blur(colour, faults.uniform(0.5, 1.3)),
    ]
    choice = torch.randint(len(appearances), (len(colour),), device=colour.device)
    return torch.stack(appearances)[choice, torch.arange(len(colour), device=colour.device)]


def _line_prior(pictures: Tensor) -> Tensor:
    """How much of an edge each pixel is, from 0 to 1."""
    light = torch.log(pictures.mean(1, keepdim=True) + 0.03)
    return torch.tanh(6 * torch.hypot(*torch.gradient(light, dim=(2, 3))))


RECIPE = ViewRecipe(IsdNet, _loss, patients_per_batch=2, peak_rate=3e-3)
