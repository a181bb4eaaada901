"""The table of methods. A method's module, and torch with it, is imported only when it is used."""

import importlib
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pdeloom.solvers.methods.base import Method


class Entry(NamedTuple):
    summary: str
    location: str
    sizes: tuple[str, ...] = ("rank", "experts")
    """Which of these two settings it has."""
    paper: str = "3d"
    """Whose set-up it follows under the paper recipe, unless the problem's table says."""
    recipe: str = "fast"
    """Its own recipe: the fast one, unless Gauss-Newton cannot train it."""


METHODS = {
    "auto": Entry("Picks one of the others from the problem's structure.", ""),
    "3d": Entry("Separable experts under a router; the axes share an MLP.", "three_d.ThreeD"),
    "3d-unshared": Entry("The 3D model with an MLP for each axis.", "three_d.Unshared"),
    "spinn": Entry("SPINN: a sum of products, an MLP for each axis.", "spinn.Spinn", ("rank",)),
    "pinn": Entry("The vanilla PINN: one MLP over all axes.", "pinn.Pinn", ()),
    "hc": Entry("Hard constraints on any geometry, around MLPs.", "hc.HardConstraints", (), "hc"),
    "hc-3d": Entry("Hard constraints around the 3D model.", "hc.HardConstraints3D", paper="hc"),
    "pinn-la": Entry(
        "A PINN whose conditions' weights follow the gradients.",
        "annealing.PinnLA",
        (),
        "hc",
        "paper",
    ),
    "pinn-la2": Entry("The same, by the mean gradient.", "annealing.PinnLA2", (), "hc", "paper"),
    "fbpinn": Entry("An MLP for each subdomain, under windows.", "subdomains.FBPinn", (), "hc"),
    "xpinn": Entry("An MLP for each subdomain, joined by penalties.", "subdomains.XPinn", (), "hc"),
    "pfnn": Entry(
        "An MLP trained on the Ritz energy, with no penalty.", "pfnn.Pfnn", (), "hc", "paper"
    ),
    "pfnn2": Entry("The same with the network of fbpinn.", "pfnn.Pfnn2", (), "hc", "paper"),
}


def load_method(name: str) -> "type[Method]":
    module, _, attribute = METHODS[name].location.rpartition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
