"""The pictures that the benchmarks draw for the docs."""

from pathlib import Path

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def save(figure, name):
    figure.savefig(IMAGES / name, dpi=100)
