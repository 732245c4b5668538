import numpy as np
import shapely

from illumap.outlines import GENE_HIGH, GENE_LOW, express


def test_points_lie_at_equal_arc_length_along_the_polygon():
    genomes = np.random.default_rng(0).uniform(GENE_LOW, GENE_HIGH, (20, 16))
    for genome, outline in zip(genomes, express(genomes), strict=True):
        angles = np.arange(8) * np.pi / 4 + genome[8:]
        ring = shapely.LinearRing(genome[:8, None] / 2 * np.stack([np.cos(angles), np.sin(angles)], axis=1))
        expected = shapely.line_interpolate_point(ring, np.linspace(0, 1, 100), normalized=True)
        np.testing.assert_allclose(outline, shapely.get_coordinates(expected), atol=1e-12)


def test_vertices_may_coincide():
    outline = express(np.array([[1.0] * 8 + [np.pi / 8, -np.pi / 8] * 4]))[0]
    assert np.isfinite(outline).all()
    np.testing.assert_allclose(outline[0], outline[-1])
