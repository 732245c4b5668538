import pytest
from matplotlib.colors import LogNorm

from illumap.pictures import png


@pytest.mark.parametrize("high", [3, 500, 1e9])
def test_log_axes_and_colour_bars_have_plain_numbers(high):
    axes = []

    def draw(figure):
        plot = figure.subplots(subplot_kw={"xscale": "log"})
        bar = figure.colorbar(plot.scatter([2, high], [0, 1], c=[2, high], norm=LogNorm()))
        axes.extend([plot.xaxis, bar.ax.yaxis])

    png(draw, inches=(3, 3))
    for axis in axes:
        numbers = [float(text) for label in axis.get_ticklabels(which="both") if (text := label.get_text())]
        assert sum(2 <= number <= high for number in numbers) >= 2
