"""Surface meshes in the CT's LPS frame. Only their geometry and their header's `SPACE` are read."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from endosight.arrays import Array
from endosight.errors import InputError, reading

HEADER_BYTES = 1024


@dataclass(frozen=True)
class Mesh:
    """Triangles that share their vertices."""

    vertices_m: Array
    faces: Array
    space: str | None
    """The axes that the file was in, if it or the user said."""


def read_mesh(path: Path, space: str | None, unit_m: float) -> Mesh:
    """Read STL, PLY, OBJ or legacy VTK. `space` is lps or ras; with no header either, it is LPS."""
    with reading(path, "mesh", Exception), path.open("rb") as file:
        header = re.search(rb"SPACE=(RAS|LPS)", file.read(HEADER_BYTES))
        loaded = (
            _read_vtk(path) if path.suffix.lower() == ".vtk" else trimesh.load_mesh(path, skip_materials=True)
        )
        mesh = trimesh.Trimesh(loaded.vertices, loaded.faces, validate=True)
    if len(mesh.faces) < 4:
        raise InputError(f"{path}: the mesh holds no surface")
    declared = header[1].decode().lower() if header else None
    if space and declared and space != declared:
        raise InputError(f"{path}: its header says {declared.upper()}, but --space says {space.upper()}")
    space = space or declared
    return Mesh(
        mesh.vertices * unit_m * ((-1, -1, 1) if space == "ras" else 1), np.asarray(mesh.faces), space
    )


def _read_vtk(path: Path) -> trimesh.Trimesh:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkLogger
    from vtkmodules.vtkFiltersCore import vtkTriangleFilter
    from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter
    from vtkmodules.vtkIOLegacy import vtkDataSetReader

    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    reader, surface, triangles = vtkDataSetReader(), vtkGeometryFilter(), vtkTriangleFilter()
    reader.SetFileName(str(path))
    surface.SetInputConnection(reader.GetOutputPort())
    triangles.SetInputConnection(surface.GetOutputPort())
    triangles.Update()
    polygons = triangles.GetOutput()
    faces = vtk_to_numpy(polygons.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return trimesh.Trimesh(vtk_to_numpy(polygons.GetPoints().GetData()), faces)
