"""Regions of space: shapes, named boundary parts with normals and distances, and samplers."""

from pdeloom.geometry.airfoil import Airfoil
from pdeloom.geometry.boundary import BoundaryPart, sample_boundary
from pdeloom.geometry.curves import Curve
from pdeloom.geometry.polygon import Polygon
from pdeloom.geometry.region import Region
from pdeloom.geometry.samplers import per_axis, tensor_grid, unit_cube
from pdeloom.geometry.shapes import Ball, Box, Shape

__all__ = [
    "Airfoil",
    "Ball",
    "BoundaryPart",
    "Box",
    "Curve",
    "Polygon",
    "Region",
    "Shape",
    "per_axis",
    "sample_boundary",
    "tensor_grid",
    "unit_cube",
]
