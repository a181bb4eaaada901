"""The tables and figures of "Dimension Domain Co-Decomposition", with its values as printed."""

from dataclasses import replace

from pdeloom.comparisons.papers.exhibit import CURVES, Case, Column, Exhibit, Line, Printed

_FIVE_SEEDS, _ONE_SEED = (1234, 42, 4, 2, 2025), (1234,)
_ERROR, _VI = Column("relative_l2", 1e-4), Column("vi", 1e-2)
_SECONDS, _STEPS, _PARAMETERS = Column("seconds"), Column("steps"), Column("parameters")
_GPU = "The paper's times are those of an NVIDIA L40 GPU."
_FREE = "The fast recipe chooses its own rank and experts."

_POISSON_5 = Case("poisson-5d", "poisson-5d")
_POISSON_10 = Case("poisson-10d", "poisson-10d")
_POISSON_15 = Case("poisson-15d", "poisson-10d", {"d": 15})
_WAVE_C2 = Case("wave-1d-c2", "wave-1d", {"c": 2})
_WAVE_C5 = Case("wave-1d-c5", "wave-1d", {"c": 5})
_WAVE_2D = Case("wave-2d", "wave-2d", {"c": 2})
_BURGERS = Case("burgers", "burgers")
_TRAVELING = Case("adr-traveling", "adr-traveling")
_OSCILLATORY = Case("adr-oscillatory", "adr-oscillatory")
_ALLEN_CAHN = Case("allen-cahn", "allen-cahn")
_LSHAPE = Case("poisson-lshape", "poisson-lshape")


def _sizes(rank: int, experts: int = 1) -> dict[str, int]:
    return {"rank": rank, "experts": experts}


def _over_ranks(case: Case, experts: int, rows: dict[int, tuple[Printed, ...]]) -> list[Line]:
    return [Line(case, f"r{r}", row, settings=_sizes(r, experts)) for r, row in rows.items()]


def _over_experts(case: Case, rank: int, rows: dict[int, tuple[Printed, ...]]) -> list[Line]:
    return [Line(case, f"k{k}", row, settings=_sizes(rank, k)) for k, row in rows.items()]


_TABLE_1 = Exhibit(
    "Table 1: performance across the benchmarks",
    (_ERROR, _SECONDS),
    tuple(
        Line(case, "", (error, seconds), by_recipe={"paper": _sizes(rank, experts)})
        for case, rank, experts, error, seconds in (
            (_POISSON_5, 1, 1, (1.93, 0.94), 576.81),
            (_POISSON_10, 5, 1, (13.79, 6.35), 1839.03),
            (_WAVE_C2, 1, 1, (0.09, 0.04), 174.05),
            (_WAVE_C5, 16, 1, (259.49, 256.20), 336.49),
            (_WAVE_2D, 1, 1, (5.96, 2.56), 460.60),
            (_BURGERS, 16, 2, (5.68, 2.20), 399.67),
            (_TRAVELING, 2, 2, (17.13, 10.45), 366.79),
            (_OSCILLATORY, 4, 2, (4.99, 2.44), 430.86),
            (_ALLEN_CAHN, 16, 2, (155.05, 123.38), 1108.77),
        )
    ),
    _FIVE_SEEDS,
    (_GPU, _FREE),
)

_TABLE_2 = Exhibit(
    "Table 2: trainable parameters of unshared and shared MLPs",
    (_PARAMETERS,),
    tuple(
        Line(case, method, (count,), method, _sizes(16, experts))
        for case, experts, unshared, shared in (
            (_POISSON_5, 1, 26640, 5392),
            (_POISSON_10, 1, 53280, 5392),
            (_WAVE_C2, 1, 10656, 5392),
            (_WAVE_2D, 1, 15984, 5392),
            (_BURGERS, 2, 34114, 23586),
            (_TRAVELING, 3, 44835, 29043),
            (_OSCILLATORY, 4, 55556, 34500),
            (_ALLEN_CAHN, 2, 34114, 23586),
        )
        for method, count in (("3d-unshared", unshared), ("3d", shared))
    ),
    _ONE_SEED,
    ("These are the paper recipe's networks. The fast recipe's grow as they train.",),
)

_TABLE_3 = Exhibit(
    "Table 3: baselines on Poisson's equation",
    (_PARAMETERS, _STEPS, _SECONDS, _ERROR),
    (
        Line(_POISSON_5, "pinn", (21249, 21000, 165.73, 33.33), "pinn"),
        Line(_POISSON_5, "3d-unshared", (21765, 10400, 390.46, 1.90), "3d-unshared", _sizes(1)),
        Line(_POISSON_5, "3d", (4417, 10200, 390.75, 2.64), "3d", _sizes(1)),
        Line(_POISSON_10, "pinn", (21569, 31500, 1309.24, 580.31), "pinn"),
        Line(_POISSON_10, "3d", (4677, 12300, 1565.75, 9.88), "3d", _sizes(5)),
    ),
    _ONE_SEED,
    (_GPU,),
)

_TABLE_4 = Exhibit(
    "Table 4: training from scratch, and fine-tuning",
    (_STEPS, _SECONDS, _ERROR),
    tuple(
        Line(case, variant, printed, settings=_sizes(5), origin=origin)
        for case, variant, origin, printed in (
            (_POISSON_5, "scratch", None, ()),
            (_POISSON_10, "scratch", None, (12300, 1565.75, 9.88)),
            (_POISSON_10, "from-5d", "poisson-5d/scratch", (11500, 1481.66, 6.89)),
            (_POISSON_15, "from-5d", "poisson-5d/scratch", (10200, 2891.88, 114.83)),
            (_POISSON_15, "from-10d", "poisson-10d/from-5d", (10200, 2891.88, 114.83)),
        )
    ),
    _ONE_SEED,
    (
        _GPU,
        "Steps and times leave out those of the starting run.",
        "The paper has one row in 15 dimensions, which its text starts from the 5d model. It stands"
        " beside both of ours.",
    ),
)

_VI_BY_RANK = (
    (_POISSON_5, 1, (4.11, 0.00), (91.21, 12.66), (99.72, 0.14), (99.99, 0.01), (100.00, 0.00)),
    (_POISSON_10, 1, (4.82, 1.10), (87.48, 7.49), (99.46, 0.06), (99.99, 0.01), (100.00, 0.00)),
    (_WAVE_C2, 1, (100.00, 0.00), (100.00, 0.00), (100.00, 0.00), (100.00, 0.00), (100.00, 0.00)),
    (_WAVE_C5, 1, (49.26, 1.04), (83.09, 2.82), (90.65, 6.78), (90.72, 6.64), (99.40, 0.10)),
    (_WAVE_2D, 1, (67.56, 1.34), (94.53, 3.10), (99.74, 0.19), (99.97, 0.02), (100.00, 0.00)),
    (_OSCILLATORY, 2, (43.58, 16.58), (75.71, 9.09), (90.16, 2.02), (95.12, 1.11), (96.08, 0.45)),
)
_TABLE_5 = Exhibit(
    "Table 5: variable interpretability by rank",
    (_VI,),
    tuple(
        Line(row[0], f"r{rank}", (vi,), settings=_sizes(rank, row[1]))
        for row in _VI_BY_RANK
        for rank, vi in enumerate(row[2:], 1)
    ),
    _FIVE_SEEDS,
    ("The paper's 4% for Poisson at rank 1 cannot be right: an accurate fit has true factors.",),
)

# fmt: off
_TABLE_6 = Exhibit(
    "Table 6: the rank",
    (_STEPS, _SECONDS, _ERROR),
    (
        *_over_ranks(_POISSON_5, 1, {
            1: (10100, 381.72, 3.62), 5: (10600, 393.26, 3.71),
            10: (11600, 449.01, 1.17), 16: (10700, 402.89, 3.91)}),
        *_over_ranks(_POISSON_10, 1, {
            1: (11400, 1444.05, 15.31), 5: (12300, 1565.75, 9.88),
            10: (10700, 1481.40, 25.25), 16: (11100, 1637.08, 10.43)}),
        *_over_ranks(_WAVE_C2, 1, {
            1: (10500, 138.59, 0.06), 5: (12000, 167.72, 1.93),
            10: (11000, 150.82, 6.05), 16: (12900, 178.35, 3.34)}),
        *_over_ranks(_WAVE_C5, 1, {
            1: (10000, 130.15, 11242.26), 5: (16200, 246.45, 5684.20),
            10: (25500, 424.80, 210.65), 16: (20800, 343.23, 61.42)}),
        *_over_ranks(_BURGERS, 2, {
            4: (19600, 555.13, 344.49), 8: (14900, 382.39, 3.67),
            16: (14300, 360.88, 1.34), 32: (15900, 416.87, 5.60)}),
        *_over_ranks(_TRAVELING, 2, {
            1: (10200, 331.33, 2241.76), 2: (11500, 372.19, 7.05),
            4: (11700, 380.11, 8.71), 16: (10600, 342.56, 10.54)}),
        *_over_ranks(_OSCILLATORY, 2, {
            1: (17600, 776.37, 4.18), 2: (14100, 658.24, 3.91),
            4: (11100, 496.39, 5.84), 16: (15800, 686.08, 2.67)}),
        *_over_ranks(_ALLEN_CAHN, 2, {
            1: (23200, 1019.94, 312.84), 4: (24700, 1017.79, 102.08),
            16: (20200, 884.33, 65.86), 32: (24800, 1090.48, 82.22)}),
    ),
    _ONE_SEED,
    (_GPU,),
)

_TABLE_7 = Exhibit(
    "Table 7: the number of experts",
    (_SECONDS, _ERROR),
    (
        *_over_experts(_BURGERS, 16, {
            1: (379.81, (440.73, 494.80)), 2: (399.67, (5.86, 2.20)), 3: (492.14, (4.94, 1.27))}),
        *_over_experts(_TRAVELING, 2, {
            1: (311.87, (2465.60, 8.46)), 2: (366.79, (17.13, 10.45)),
            3: (530.01, (16.03, 10.78))}),
        *_over_experts(_OSCILLATORY, 4, {
            1: (376.55, (6.70, 2.16)), 2: (430.86, (4.99, 2.44)),
            3: (563.34, (3.87, 2.14)), 4: (737.30, (2.51, 0.80))}),
        *_over_experts(_ALLEN_CAHN, 16, {
            1: (856.84, (1144.42, 52.57)), 2: (1173.62, (155.05, 123.38)),
            3: (1357.69, (86.54, 15.25))}),
    ),
    _FIVE_SEEDS,
    (_GPU, "The paper gives Burgers with two experts 5.86e-4 here, and 5.68e-4 in Table 1."),
)
# fmt: on

_L_SHAPE = Exhibit(
    "Appendix D: Poisson's equation on an L shape",
    (Column("relative_l2", 1e-2),),
    (Line(_LSHAPE, "3d", (2.5520,)), Line(_LSHAPE, "spinn", (2.9121,), "spinn")),
    _ONE_SEED,
    (_FREE,),
)

_FACTORS = Exhibit(
    "Figure 4: the wave's factors in the course of training",
    (_STEPS, _ERROR, _VI),
    tuple(
        Line(
            _WAVE_C2,
            f"stage{stage}",
            settings=_sizes(1),
            by_recipe={"paper": {"max_steps": 1000 * stage}, "fast": {"max_steps": 2**stage}},
        )
        for stage in (1, 2, 3, 4)
    ),
    _ONE_SEED,
    ("Each row is the same run, cut short at another step.",),
    ("factors",),
)


def _figure(title: str, table: Exhibit, pictures: tuple[str, ...], *rows: str) -> Exhibit:
    """Of a table's runs with the first seed, so that neither makes them again."""
    lines = table.select(rows or ["*"])
    return replace(table, title=title, lines=lines, seeds=_ONE_SEED, pictures=pictures)


def _gates(title: str, *rows: str) -> Exhibit:
    return replace(_figure(title, _TABLE_7, ("error", "gates"), *rows), notes=(_GPU,))


EXHIBITS = {
    "3d-table1": _TABLE_1,
    "3d-table2": _TABLE_2,
    "3d-table3": _TABLE_3,
    "3d-table4": _TABLE_4,
    "3d-table5": _TABLE_5,
    "3d-table6": _TABLE_6,
    "3d-table7": _TABLE_7,
    "3d-lshape": _L_SHAPE,
    "3d-figure2": _figure("Figure 2: the baselines' error in training", _TABLE_3, (CURVES,)),
    "3d-figure3": _figure("Figure 3: the error in fine-tuning", _TABLE_4, (CURVES,)),
    "3d-figure4": _FACTORS,
    "3d-figure5": _gates("Figure 5: Burgers with two experts", "burgers/k2"),
    "3d-figure6": _gates("Figure 6: ADR with two experts", "adr-*/k2"),
    "3d-figure7": _gates("Figure 7: Allen-Cahn with two experts", "allen-cahn/k2"),
    "3d-figure8": _figure("Figure 8: the error in training, by rank", _TABLE_6, (CURVES,)),
    "3d-figure9": _gates("Figure 9: Burgers with three experts", "burgers/k3"),
    "3d-figure10": _gates("Figure 10: ADR with three experts", "adr-*/k3"),
    "3d-figure11": _gates("Figure 11: Allen-Cahn with three experts", "allen-cahn/k3"),
    "3d-figure12": _gates("Figure 12: oscillatory ADR with four experts", "adr-oscillatory/k4"),
    "3d-figure13": _figure("Figure 13: the L shape", _L_SHAPE, ("solution", "error"), "*/3d"),
}
