import numpy as np
import pytest
from matplotlib.image import imread

from pdeloom.plots.sheet import Sheet


class Picture:
    """A saved figure, with the pixels of its file."""

    def __init__(self, figure, path):
        self.figure, self.path, self.panels = figure, path, figure.axes
        self.title, self.caption = (text.get_text().replace("\n", " ") for text in figure.texts)
        self.titles = [axes.get_title() for axes in self.panels]
        self.legend = [text.get_text() for legend in figure.legends for text in legend.get_texts()]

    def panel(self, title):
        return self.panels[self.titles.index(title)]

    def colour_at(self, axes, point):
        across, up = axes.transData.transform(point).astype(int)
        return imread(self.path)[-1 - up, across, :3]

    def is_blank_at(self, axes, point):
        return bool((self.colour_at(axes, point) == 1).all())

    @staticmethod
    def lines(axes, label):
        return [line.get_xydata() for line in axes.lines if line.get_label().startswith(label)]

    @staticmethod
    def image(axes):
        """Each cell's coordinates across and up, and its value."""
        values = axes.images[0].get_array().filled(np.nan)
        ends = np.reshape(axes.images[0].get_extent(), (2, 2))
        middles = [
            np.linspace(low, high, 2 * count + 1)[1::2]
            for (low, high), count in zip(ends, values.shape[::-1], strict=True)
        ]
        return *np.meshgrid(*middles), values


@pytest.fixture
def drawn(monkeypatch):
    """The pictures that a test has saved, by file stem."""
    pictures, save = {}, Sheet.save

    def save_and_keep(sheet, path):
        path = save(sheet, path)
        pictures[path.stem] = Picture(sheet.figure, path)
        return path

    monkeypatch.setattr(Sheet, "save", save_and_keep)
    return pictures
