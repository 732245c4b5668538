"""Points along a rhino3dm curve."""

from collections.abc import Callable
from typing import Any

import numpy as np
import rhino3dm as rhino

SEGMENTS = 32  # to a span, which on a circle is a quarter and loses 0.04% of its area


def sampled(curve: Any, check: Callable[[int], None]) -> list[Any]:
    """With every corner and both ends. `check` is told how many points are about to be made, and may raise."""
    if isinstance(curve, rhino.PolyCurve):
        return [point for i in range(curve.SegmentCount) for point in sampled(curve.SegmentCurve(i), check)]
    curve = curve.ToNurbsCurve()
    knots, domain = np.unique(list(curve.Knots)), curve.Domain
    knots = knots[(knots >= domain.T0) & (knots <= domain.T1)]
    steps = 1 if curve.Degree == 1 else SEGMENTS
    check(len(knots) * steps)
    along = np.linspace(knots[:-1], knots[1:], steps, endpoint=False, axis=1)
    return [*map(curve.PointAt, along.ravel().tolist()), curve.PointAtEnd]
