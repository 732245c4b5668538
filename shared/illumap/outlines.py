"""The eight-point polygons of Hagg (2021): from a genome to an outline."""

import numpy as np

from illumap.arrays import Floats

VERTICES = 8
POINTS = 100
GENE_NAMES = [f"{gene}{k}" for gene in "ra" for k in range(VERTICES)]
GENE_LOW = np.repeat([0.01, -np.pi / 4], VERTICES)
GENE_HIGH = np.repeat([1.0, np.pi / 4], VERTICES)


def express(genomes: Floats) -> Floats:
    """Outlines (n, 100, 2) of genomes (n, 16): points at equal arc length, the first and last at vertex 0."""
    angles = np.arange(VERTICES) * 2 * np.pi / VERTICES + genomes[:, VERTICES:]
    corners = genomes[:, :VERTICES] / 2 * np.exp(1j * angles)
    ring = np.concatenate([corners, corners[:, :1]], axis=1)
    arc = np.cumsum(np.abs(np.diff(ring, prepend=ring[:, :1])), axis=1)
    along = np.linspace(0, 1, POINTS)
    points = np.array([np.interp(along * a[-1], a, r) for a, r in zip(arc, ring, strict=True)])
    return np.stack([points.real, points.imag], axis=-1).reshape(-1, POINTS, 2)
