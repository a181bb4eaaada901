"""What a solution gives at a user's points. It need not be trained for any of this to hold."""

import numpy as np
import pytest

import pdeloom


@pytest.fixture(scope="module")
def plate():
    problem = pdeloom.Problem(
        fields=["rho", "rho_e"],
        equations=["lap(rho) = rho_e", "lap(rho_e) = x"],
        domain={"x": [0, 1], "y": [0, 1]},
        holes={"pin": {"center": 0.5, "radius": 0.1}},
        conditions={"boundary": ["rho = 0", "dn(rho_e) + rho_e = y"]},
    )
    return pdeloom.solve(problem, max_steps=1, score=False)


def test_derivatives_belong_to_their_own_field(plate):
    step, (x, y) = 1e-4, (0.2, 0.7)
    offsets = step * np.array([-1, 0, 1])
    for field, u in plate(x=x + offsets[:, None], y=y + offsets).items():
        laplacian = (u[0, 1] + u[2, 1] + u[1, 0] + u[1, 2] - 4 * u[1, 1]) / step**2
        mixed = (u[2, 2] - u[2, 0] - u[0, 2] + u[0, 0]) / (2 * step) ** 2
        texts = {"lap": f"lap({field})", "xy": f"{field}_xy", "yx": f"{field}_yx"}
        found = np.hstack(list(plate.evaluate(np.array([[x, y]]), texts).values()))
        assert found == pytest.approx([laplacian, mixed, mixed], rel=1e-3)


def test_there_is_no_value_in_a_hole(plate):
    values = plate(x=[0.5, 0.59, 0.6, 0.61, 1.01], y=0.5)["rho"]
    assert np.isnan(values).tolist() == [True, True, False, False, True]
