"""The appendix of "A Unified Hard-Constraint Framework", with its values as printed."""

from dataclasses import replace

from pdeloom.comparisons.papers.exhibit import (
    CURVES,
    GRADIENTS,
    LOSSES,
    Case,
    Column,
    Exhibit,
    Line,
    Printed,
)

_FIVE_SEEDS, _ONE_SEED = (1234, 42, 4, 2, 2025), (1234,)
_BATTERY, _AIRFOIL, _HEAT = (Case(name, name) for name in ("battery", "airfoil", "heat-10d"))
_METHODS = ("pinn", "pinn-la", "pinn-la2", "fbpinn", "xpinn", "pfnn", "pfnn2", "hc")
_AVERAGE = "A norm with no time is the average over t = 0, 0.1, …, 1."
_NODES = (
    "The paper's values are over the nodes of its COMSOL mesh, which crowd at the trailing edge,"
    " and for the W1015 profile. Ours compare with them only under --against and --set profile."
)


def _table(
    title: str, case: Case, norm: str, rows: dict[str, tuple[Printed, ...]], unit: float = 1
) -> Exhibit:
    places = ("u", "v", "p") if case is _AIRFOIL else ("t=0", "t=0.5", "t=1", "")
    lines = [Line(case, method, printed, method) for method, printed in rows.items()]
    return Exhibit(
        title,
        tuple(Column(f"{norm} {place}".strip(), unit) for place in places),
        (*lines, Line(case, "auto", method="auto", only="fast")),
        _FIVE_SEEDS,
        (_NODES if case is _AIRFOIL else _AVERAGE,),
        spread="ci95",
        reads_models=True,
    )


# fmt: off
_TABLES = (
    _table("Table 1: the battery pack, MAE", _BATTERY, "mae", {
        "pinn": ((0.1232, 0.0219), (0.0417, 0.0141), (0.0263, 0.0078), (0.0499, 0.0135)),
        "pinn-la": ((0.1083, 0.0266), (0.0927, 0.0372), (0.1168, 0.0739), (0.0969, 0.0385)),
        "pinn-la2": ((0.1065, 0.0059), (0.0322, 0.0031), (0.0200, 0.0020), (0.0400, 0.0031)),
        "fbpinn": ((0.0763, 0.0071), (0.0258, 0.0037), (0.0205, 0.0041), (0.0318, 0.0027)),
        "xpinn": ((0.2085, 0.0252), (0.1144, 0.0194), (0.1352, 0.0241), (0.1310, 0.0194)),
        "pfnn": ((0.0000, 0.0000), (0.3769, 0.0974), (0.6012, 0.2274), (0.3522, 0.1019)),
        "pfnn2": ((0.0000, 0.0000), (0.3814, 0.0381), (0.5247, 0.0394), (0.3365, 0.0236)),
        "hc": ((0.0000, 0.0000), (0.0244, 0.0010), (0.0226, 0.0012), (0.0219, 0.0007)),
    }),
    _table("Table 2: the battery pack, MAPE", _BATTERY, "mape", {
        "pinn": ((123.16, 21.91), (10.97, 3.57), (4.52, 0.98), (23.58, 5.61)),
        "pinn-la": ((108.14, 26.57), (24.15, 8.07), (17.98, 8.97), (33.64, 8.89)),
        "pinn-la2": ((106.39, 5.86), (8.70, 0.57), (3.86, 0.36), (19.56, 1.00)),
        "fbpinn": ((76.25, 7.06), (7.69, 0.68), (5.26, 0.71), (15.07, 0.57)),
        "xpinn": ((208.36, 25.21), (26.25, 4.99), (18.15, 3.05), (49.60, 7.37)),
        "pfnn": ((0.02, 0.00), (94.63, 17.68), (105.38, 27.16), (80.92, 15.08)),
        "pfnn2": ((0.02, 0.00), (71.39, 6.98), (82.04, 8.90), (61.65, 4.64)),
        "hc": ((0.02, 0.00), (5.29, 0.16), (3.87, 0.14), (5.22, 0.17)),
    }, unit=0.01),
    _table("Table 3: the airfoil, MAE", _AIRFOIL, "mae", {
        "pinn": ((0.4234, 0.0809), (0.0681, 0.0162), (0.3204, 0.1404)),
        "pinn-la": ((0.4467, 0.0450), (0.0630, 0.0061), (0.3028, 0.0480)),
        "pinn-la2": ((0.4542, 0.0875), (0.0679, 0.0111), (0.3230, 0.1115)),
        "fbpinn": ((0.3975, 0.0221), (0.0544, 0.0030), (0.2650, 0.0059)),
        "xpinn": ((0.6942, 0.0432), (0.0581, 0.0013), (1.1587, 0.1251)),
        "hc": ((0.2824, 0.0215), (0.0435, 0.0024), (0.2144, 0.0114)),
    }),
    _table("Table 4: the airfoil, WMAPE", _AIRFOIL, "wmape", {
        "pinn": ((0.5358, 0.1024), (1.1709, 0.2778), (0.2921, 0.1279)),
        "pinn-la": ((0.5653, 0.0570), (1.0819, 0.1048), (0.2760, 0.0437)),
        "pinn-la2": ((0.5747, 0.1106), (1.1670, 0.1920), (0.2944, 0.1016)),
        "fbpinn": ((0.5030, 0.0279), (0.9347, 0.0517), (0.2416, 0.0054)),
        "xpinn": ((0.8784, 0.0546), (0.9986, 0.0225), (1.0562, 0.1140)),
        "hc": ((0.3573, 0.0272), (0.7472, 0.0418), (0.1954, 0.0104)),
    }),
    _table("Table 5: heat in ten dimensions, MAE", _HEAT, "mae", {
        "pinn": ((0.0204, 0.0148), (0.0357, 0.0104), (0.1600, 0.0600), (0.0525, 0.0173)),
        "pinn-la": ((0.0430, 0.0751), (0.3039, 0.6691), (0.8011, 1.7228), (0.3464, 0.7531)),
        "pinn-la2": ((0.0287, 0.0670), (0.2071, 0.6524), (0.5933, 1.7225), (0.2455, 0.7433)),
        "pfnn": ((0.0000, 0.0000), (0.0895, 0.0727), (0.2130, 0.1790), (0.0963, 0.0788)),
        "hc": ((0.0000, 0.0000), (0.0028, 0.0006), (0.0046, 0.0008), (0.0027, 0.0006)),
    }),
    _table("Table 6: heat in ten dimensions, MAPE", _HEAT, "mape", {
        "pinn": ((1.15, 0.51), (1.41, 0.41), (3.83, 1.45), (1.75, 0.58)),
        "pinn-la": ((2.86, 5.07), (12.06, 26.54), (19.35, 41.65), (11.46, 24.75)),
        "pinn-la2": ((1.92, 4.55), (8.19, 25.80), (14.29, 41.54), (8.00, 24.25)),
        "pfnn": ((0.00, 0.00), (3.59, 2.93), (5.19, 4.36), (3.20, 2.60)),
        "hc": ((0.00, 0.00), (0.11, 0.03), (0.11, 0.02), (0.10, 0.02)),
    }, unit=0.01),
)
# fmt: on

_ALL_METHODS = Exhibit(
    "All methods at an equal budget",
    tuple(map(Column, ("mae", "relative_l2", "seconds", "steps", "parameters"))),
    tuple(
        Line(case, method, method=method, only="fast" if method == "auto" else None)
        for case in (_BATTERY, _AIRFOIL, _HEAT)
        for method in (*_METHODS, "hc-3d", "3d", "auto")
    ),
    _ONE_SEED,
    ("MAE is the worst field's, averaged over t = 0, 0.1, …, 1 where there is a time.",),
    (CURVES,),
    reads_models=True,
)

_HISTORY = Exhibit(
    "Figure A3: the battery pack's loss in training",
    tuple(map(Column, ("steps", "loss", "mae"))),
    tuple(Line(_BATTERY, each, method=each) for each in ("pinn", "pinn-la", "pinn-la2", "hc")),
    _ONE_SEED,
    ("The loss of hc is that of other equations, so only its course compares.",),
    (LOSSES,),
    recipe="paper",
    reads_models=True,
)

_EXTRA_FIELDS = Exhibit(
    "Figure 4: extra fields and the variance of the gradient",
    tuple(map(Column, ("gradient_cv", "variance_ratio", "relative_l2"))),
    tuple(
        Line(
            Case(name, name),
            f"{depth}x{width}{'-extra' * len(extra)}",
            method="pinn",
            settings={"depth": depth, "width": width, "lbfgs_steps": 0, **extra},
        )
        for name in ("poisson-1d", "schrodinger")
        for depth in (3, 5)
        for width in (50, 100)
        for extra in ({}, {"extra_fields": True})
    ),
    _ONE_SEED,
    (
        "CV: the coefficient of variation, over all steps, of the mean absolute gradient of the"
        " equations' loss.",
        "Variance ratio: that gradient's moving variance without extra fields, over the same with"
        " them; the median over the steps. It needs both rows.",
    ),
    (GRADIENTS,),
    recipe="paper",
    reads_models=True,
)

EXHIBITS = {
    **{f"hc-table{number}": table for number, table in enumerate(_TABLES, 1)},
    "hc-methods": _ALL_METHODS,
    "hc-figure4": _EXTRA_FIELDS,
    "hc-figureA2": replace(_EXTRA_FIELDS, title="Figure A2: extra fields and the gradient's CV"),
    "hc-figureA3": _HISTORY,
}
