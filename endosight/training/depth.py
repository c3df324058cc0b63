"""The recipe of the depth network."""

import torch
from torch import Tensor
from torch.nn import functional

from endosight.localization.depth_net import DepthNet
from endosight.training.faults import Faults, mirrored
from endosight.training.loop import masked_mean, reduced_precision
from endosight.training.view_recipe import ViewRecipe
from endosight.training.views import Views

CONTRAST_RANGE = (0.8, 1.25)


def simulated_loss(net: DepthNet, views: Views, turn: int) -> tuple[Tensor, Tensor]:
    """The loss on simulated views with new faults, and the mean absolute error in log range."""
    colour, truth = mirrored(turn, views.colour / 255, views.log_range.float())
    faults = Faults(colour)
    colour, valid = faults.camera(colour), faults.field()
    with reduced_precision(colour.device):
        log_range, log_error = net(colour, valid, views.half_angle_rad)

    # Scale is unknown. So in part is contrast, which the localizer fits: only the rest is an error to it.
    with torch.no_grad():
        trust = valid * torch.exp(-log_error)
    found, truth = (image - masked_mean(image, trust) for image in (log_range, truth))
    with torch.no_grad():
        contrast = masked_mean(found * truth, trust) / (masked_mean(found**2, trust) + 1e-6)
    error = found * contrast.clamp(*CONTRAST_RANGE) - truth
    absolute = masked_mean((found - truth).abs(), valid).mean()
    # Laplace likelihood. The range is detached, lest the network give up on the hard pixels.
    likelihood = masked_mean(error.abs().detach() * torch.exp(-log_error) + log_error, valid).mean()
    shape = masked_mean(error.abs(), valid) + _slope_error(error, valid)
    # Clear views would otherwise count for little, and they are the ones that give the best poses.
    shape = (shape / (shape.detach() / shape.detach().mean()).sqrt().clamp(min=0.3)).mean()
    return 0.5 * absolute + shape + 0.03 * likelihood, absolute.detach()


def _slope_error(error: Tensor, valid: Tensor) -> Tensor:
    total = torch.zeros((), device=error.device)
    for _ in range(2):
        total = total + masked_mean(error.diff(dim=2).abs(), valid[:, :, 1:] * valid[:, :, :-1])
        total = total + masked_mean(error.diff(dim=3).abs(), valid[..., 1:] * valid[..., :-1])
        error, valid = functional.avg_pool2d(error, 4), functional.avg_pool2d(valid, 4).floor()
    return total


RECIPE = ViewRecipe(DepthNet, simulated_loss, patients_per_batch=16, peak_rate=4e-3)
