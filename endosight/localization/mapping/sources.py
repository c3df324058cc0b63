"""The map of whatever the user has: a CT, a mask or a mesh."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from endosight.errors import InputError, blaming
from endosight.io.volumes import Volume, read_volume
from endosight.localization.lumen_map import LumenMap
from endosight.localization.settings import MapSettings, Organ

MESH_SUFFIXES = (".stl", ".ply", ".obj", ".vtk")
UNIT_M = {"mm": 1e-3, "cm": 1e-2, "m": 1.0}
COARSEST_M = 3.05e-3
MOST_LABELS = 150
CT_BELOW = -700
"""Only Hounsfield units go this low."""


@dataclass(frozen=True)
class Built:
    """A map, with what helps to check it."""

    lumen: LumenMap
    ct: Volume | None = None
    note: str = ""


def build_map(path: Path, organ: Organ, settings: MapSettings | None = None) -> Built:
    """Read a DICOM folder, a volume or a mesh, and map its lumen."""
    settings = settings or MapSettings()
    with blaming(path):
        if path.suffix.lower() in MESH_SUFFIXES and not path.is_dir() and not _is_vtk_volume(path):
            return _from_mesh(path, organ, settings)
        if path.is_dir():
            from endosight.io.dicom_series import read_series

            return _from_volume(read_series(path, settings.series or None), organ, settings.label)
        return _from_volume(read_volume(path), organ, settings.label)


def _is_vtk_volume(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"DATASET STRUCTURED_POINTS" in file.read(512)


def _from_mesh(path: Path, organ: Organ, settings: MapSettings) -> Built:
    from endosight.io.meshes import read_mesh
    from endosight.localization.mapping.surface import enclosed

    mesh = read_mesh(path, None if settings.space == "header" else settings.space, UNIT_M[settings.unit])
    note = (
        ""
        if mesh.space
        else "The mesh names no axes, so they were taken as LPS. If they are RAS, use --space ras."
    )
    return Built(LumenMap.from_mask(enclosed(mesh, organ), organ), note=note)


def _from_volume(volume: Volume, organ: Organ, label: int) -> Built:
    from endosight.localization.mapping.segmentation import segment

    if volume.spacing_m.max() > COARSEST_M:
        sides = " x ".join(f"{1000 * side:.3g}" for side in volume.spacing_m)
        raise InputError(f"too coarse to navigate: its voxels are {sides} mm, and 3 mm is the limit")
    if volume.values.min() < CT_BELOW:
        return Built(LumenMap.from_fill(segment(volume, organ), organ), volume)
    labels = np.unique(volume.values[volume.values != 0])
    if 0 < len(labels) <= MOST_LABELS and (label not in labels if label else len(labels) > 1):
        raise InputError(
            f"the mask has the labels {', '.join(f'{each:g}' for each in labels)}; choose one with --label"
        )
    return Built(
        LumenMap.from_mask(Volume(volume.values == label, volume.ct_from_index) if label else volume, organ)
    )
