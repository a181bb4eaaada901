"""A titled figure with a table of equal panels, in the style that all pictures share.

It is laid out in inches, since a layout engine would draw everything twice, and styled artist by
artist, since rcParams are global.
"""

import math
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, ScalarFormatter

from pdeloom.datasets import atomic_path

Style = dict[str, Any]
"""Keywords for an artist."""

INK, FAINT, GREY = "#24292f", "#6a737d", "#b8bec5"
# Okabe and Ito's colours, which stay distinct under colour blindness, and three darker ones.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#5e3c99", "#8c510a", "#808000"),
)
CURVE_SHAPE = 1.5
"""Width over height, for a panel whose axes have different units."""

_DPI = 130
_LEFT, _BELOW, _ABOVE, _EDGE, _BAR = 0.85, 0.55, 0.45, 0.25, 0.75
_LONGEST, _NARROWEST = 7.5, 5.0
_LINE, _LETTERS_PER_INCH = 0.18, 13.5


class Sheet:
    """`shape` is a panel's width over its height.

    There is room for a colour bar or a key beside the last column, or with `bars`, beside each.
    """

    def __init__(
        self,
        title: str,
        caption: str,
        rows: int,
        columns: int,
        shape: float = CURVE_SHAPE,
        *,
        bars: bool = False,
        legend: Mapping[str, Artist] | None = None,
    ) -> None:
        side = 4.4 if rows * columns == 1 else 3.1 if columns <= 2 else 2.4
        side = min(side, _LONGEST / math.sqrt(max(shape, 1 / shape)))
        self._size = side * math.sqrt(shape), side / math.sqrt(shape)
        self._pitch = self._size[0] + _LEFT + bars * _BAR, self._size[1] + _BELOW + _ABOVE
        width = max(columns * self._pitch[0] + (not bars) * _BAR + _EDGE, _NARROWEST)
        letters = int((width - 2 * _EDGE) * _LETTERS_PER_INCH)
        caption = _wrapped(caption, letters)
        labels = [_wrapped(label, letters - 8) for label in legend or {}]
        foot = sum(_LINE * (0.5 + len(label.splitlines())) for label in labels) + 0.1
        self._top = foot + rows * self._pitch[1]
        height = self._top + 0.48 + _LINE * len(caption.splitlines())

        self.figure = Figure((width, height), _DPI, facecolor="white")
        self.figure.set_layout_engine("none")
        inches = self.figure.dpi_scale_trans
        style: Style = {"transform": inches, "verticalalignment": "top"}
        self.figure.text(_EDGE, height - 0.18, title, size=13, weight="bold", c=INK, **style)
        self.figure.text(_EDGE, height - 0.48, caption, size=9, c=FAINT, **style)
        if legend:
            self.figure.legend(
                list(legend.values()),
                labels,
                loc="upper left",
                bbox_to_anchor=(_EDGE, foot),
                bbox_transform=inches,
                borderaxespad=0,
                frameon=False,
                fontsize=9,
                labelcolor=INK,
                labelspacing=0.7,
            )

    def panel(self, row: int, column: int, title: str = "") -> Axes:
        width, height = self.figure.get_size_inches()
        left = _LEFT + column * self._pitch[0]
        bottom = self._top - (row + 1) * self._pitch[1] + _BELOW
        axes = self.figure.add_axes(
            (left / width, bottom / height, self._size[0] / width, self._size[1] / height)
        )
        letters = int((self._size[0] + _BAR) * _LETTERS_PER_INCH * 0.9)
        axes.set_title(_wrapped(title, letters, 2), size=10, color=INK, y=1, pad=7)
        axes.spines[:].set(color=GREY, linewidth=0.8)
        for axis, length in zip((axes.xaxis, axes.yaxis), self._size, strict=True):
            _style(axis, length)
        return axes

    def colour_bar(self, axes: Axes, painted: ScalarMappable, beyond: str, *, is_log: bool) -> None:
        width = axes.get_position().width * self.figure.get_figwidth()
        place = axes.inset_axes((1 + 0.1 / width, 0, 0.12 / width, 1))
        bar = self.figure.colorbar(painted, place, extend=beyond)
        bar.ax.spines[:].set_visible(False)
        _style(bar.ax.yaxis, self._size[1])
        bar.ax.yaxis.set_offset_position("left")
        if is_log:
            label_powers(bar.ax.yaxis)

    def save(self, path: str | Path) -> Path:
        # Names and equations are the user's, and a $ in them starts no formula.
        for text in self.figure.findobj(Text):
            text.set_parse_math(False)
        with atomic_path(path) as temporary:
            self.figure.savefig(temporary, format="png", dpi=_DPI)
        return Path(path)


def style_curves(axes: Axes, across: str, *, is_log: bool = False) -> None:
    axes.set_xlabel(across)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eceef0", linewidth=0.8)
    axes.set_axisbelow(True)
    if is_log:
        axes.set_yscale("log", nonpositive="mask")
        label_powers(axes.yaxis)


def add_key(axes: Axes, title: str = "") -> None:
    """A legend in the colour bar's place, where it hides no curve."""
    axes.legend(
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        borderaxespad=0.2,
        frameon=False,
        handlelength=1,
        handletextpad=0.5,
        fontsize=8,
        title_fontsize=9,
    )


def label_powers(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(numticks=8))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"1e{round(math.log10(value))}"))
    axis.set_minor_locator(NullLocator())


def _style(axis: Axis, inches: float) -> None:
    axis.set_tick_params(labelsize=8, color=GREY, labelcolor=FAINT, length=3)
    intervals = min(max(int(inches * 2), 2), 8)
    axis.set_major_locator(
        MaxNLocator(intervals, steps=[1, 2, 5, 10], min_n_ticks=min(intervals, 3))
    )
    formatter = ScalarFormatter(useMathText=False)
    formatter.set_powerlimits((-3, 5))
    axis.set_major_formatter(formatter)
    axis.get_offset_text().set(size=8, color=FAINT)
    axis.label.set(size=10, color=INK)


def _wrapped(text: str, letters: int, most_lines: int = 4) -> str:
    return "\n".join(
        textwrap.fill(line, letters, max_lines=most_lines, placeholder=" …", break_on_hyphens=False)
        for line in text.splitlines()
    )
