"""Groups of nearby rows, found by halving them across their longest direction."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats, Ints


class Split(NamedTuple):
    direction: Floats
    threshold: float
    below: "Split | Ints"
    above: "Split | Ints"


Tree = Split | Ints


def grow(x: Floats, rows: Ints, most: int) -> Tree:
    """Until each leaf has at most so many rows."""
    if len(rows) <= most:
        return rows
    centred = x[rows] - x[rows].mean(axis=0)
    direction = centred[np.linalg.norm(centred, axis=1).argmax()].copy()
    below, above = np.array_split(rows[np.argsort(centred @ direction, kind="stable")], 2)
    threshold = (x[below[-1]] + x[above[0]]) @ direction / 2
    return Split(direction, threshold, grow(x, below, most), grow(x, above, most))


def add(tree: Tree, x: Floats, rows: Ints, most: int) -> Tree:
    """With more rows in its leaves. One that would have more than so many is split."""
    if not len(rows):
        return tree
    if not isinstance(tree, Split):
        return grow(x, np.append(tree, rows), most)
    high = x[rows] @ tree.direction > tree.threshold
    return tree._replace(below=add(tree.below, x, rows[~high], most), above=add(tree.above, x, rows[high], most))


def leaves(tree: Tree) -> list[Ints]:
    return leaves(tree.below) + leaves(tree.above) if isinstance(tree, Split) else [tree]


def route(tree: Tree, query: Floats, rows: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each leaf that some of these rows of the query fall in, and those rows."""
    if isinstance(tree, Split) and len(rows):
        high = query[rows] @ tree.direction > tree.threshold
        yield from route(tree.below, query, rows[~high])
        yield from route(tree.above, query, rows[high])
    elif not isinstance(tree, Split) and len(rows):
        yield tree, rows
