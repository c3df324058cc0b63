"""Simulated recordings on disk, each beside its ground truth."""

from contextlib import closing
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.io import mosaics
from endosight.io.calibration import write_camera
from endosight.io.output import staged
from endosight.io.stacks import TiffWriter
from endosight.io.trajectories import write_trajectory
from endosight.io.video import write_video
from endosight.io.volumes import write_volume
from endosight.localization.lumen_map import LumenMap
from endosight.localization.settings import Organ
from endosight.progress import progress
from endosight.sim import cortex, endoscopy, oct
from endosight.sim.anatomy import make_anatomy

RATE_HZ = 25
OCT_SHAPE = (512, 384)
PRECESSION_DEG = {"still": 12, "robotic": 25, "internal": 80}
"""As Liao et al. 2021 measured on their catheter."""


def write_oct(
    folder: Path,
    frames: int,
    seed: int,
    sliding_sheath: bool = False,
    scene: oct.Scene = "vessel",
    force: bool = False,
) -> None:
    """`scan.tif` and its true angles in degrees, `truth.npy`. With a sliding sheath, also `ruler.tif`."""
    rng = np.random.default_rng(seed)
    precession_rad = np.radians(
        PRECESSION_DEG["still" if scene == "still" else "internal" if sliding_sheath else "robotic"]
    )

    def record(path: Path, scene: oct.Scene) -> Array:
        angles_rad = oct.twisting_angles(rng, frames, OCT_SHAPE[0], precession_rad, 0.5 * (scene == "wide"))
        scans = oct.scans(rng, angles_rad, OCT_SHAPE[1], sliding_sheath, scene, catheter=seed)
        with closing(TiffWriter(path, frames)) as stack:
            for scan in progress(scans, "OCT", frames):
                stack.append(scan)
        return np.degrees(angles_rad).astype(np.float32)

    with staged(folder, ["scan.tif", "truth.npy", "ruler.tif"], force) as scratch:
        np.save(scratch / "truth.npy", record(scratch / "scan.tif", scene))
        if sliding_sheath:
            record(scratch / "ruler.tif", "ruler")


def write_endoscopy(folder: Path, organ: Organ, frames: int, seed: int, force: bool = False) -> None:
    """`video.avi`, its `camera.yaml`, the mask `lumen.nii.gz`, and the true poses as `truth.tum`."""
    with staged(folder, ["video.avi", "camera.yaml", "lumen.nii.gz", "truth.tum"], force) as scratch:
        rng = np.random.default_rng(seed)
        mask, camera = make_anatomy(rng, organ), endoscopy.scope_camera()
        lumen = LumenMap.from_mask(mask, organ)
        poses = endoscopy.flight(rng, lumen, frames, RATE_HZ)
        write_volume(scratch / "lumen.nii.gz", mask)
        write_camera(scratch / "camera.yaml", camera)
        write_trajectory(scratch / "truth.tum", zip(np.arange(frames) / RATE_HZ, poses, strict=True))
        video = progress(endoscopy.film(rng, lumen, camera, poses), organ.capitalize(), frames)
        write_video(scratch / "video.avi", video, RATE_HZ)


def write_microscope(folder: Path, frames: int, seed: int, force: bool = False) -> None:
    """`video.avi`, and the truth in the form of a result: `mosaic.png` and `transforms.csv`."""
    with staged(folder, ["video.avi", *mosaics.FILES], force) as scratch:
        rng = np.random.default_rng(seed)
        scene, poses = cortex.cortex(rng), cortex.sweep(rng, frames)
        mosaics.write_mosaic(scratch, scene, poses)
        write_video(
            scratch / "video.avi", progress(cortex.film(rng, scene, poses), "Microscope", frames), RATE_HZ
        )
