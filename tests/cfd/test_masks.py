import json

import numpy as np
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st

from illumap.cfd.masks import mask_of, pack_mask, unpack_mask
from illumap.contracts.simulations import Shape
from illumap.outlines import GENE_HIGH, GENE_LOW, express
from support import ROOT

REFERENCE = ROOT.parent / "shared/data/flow/reference-shapes.json"
genomes = st.integers(0, 2**32).map(lambda seed: np.random.default_rng(seed).uniform(GENE_LOW, GENE_HIGH))


@pytest.mark.skipif(not REFERENCE.exists(), reason="the reference shapes are not beside the checkout")
def test_genomes_give_the_authors_masks_but_for_edge_cells():
    for shape in json.loads(REFERENCE.read_text()):
        ours, theirs = mask_of(Shape(genome=shape["genome"])), mask_of(Shape(mask=shape["mask"]))
        assert (ours != theirs).sum() < 0.5 * 64 * shape["perimeter"], shape["name"]


@given(genomes)
def test_a_mask_has_the_area_of_the_repaired_outline(genome):
    polygon = shapely.Polygon(express(genome[None])[0] * 64)
    area = shapely.make_valid(polygon).area
    assume(area > 50)
    assert mask_of(Shape(genome=genome.tolist())).sum() == pytest.approx(area, abs=polygon.length / 4)


@given(genomes, st.floats(1, 1000), st.floats(-1000, 1000))
def test_an_outline_gives_the_mask_of_its_genome_and_is_centred_from_anywhere(genome, x, y):
    outline = express(genome[None])[0]
    own, near, far = (mask_of(Shape(outline=(outline + shift).tolist())) for shift in (0, 1, (x, y)))
    assert (own == mask_of(Shape(genome=genome.tolist()))).all()
    assert (near == far).all()


def test_an_outlines_y_runs_with_the_wind():
    mask = mask_of(Shape(outline=[(0, -0.5), (0.25, 0.5), (-0.25, 0.5)]))
    widths = mask.sum(axis=1)
    assert (np.diff(widths) >= 0).all()
    assert widths[-1] == 32


def test_a_small_mask_is_centred_and_rows_may_be_text():
    mask = mask_of(Shape(mask=["10", "11"]))
    assert np.argwhere(mask).tolist() == [[31, 31], [32, 31], [32, 32]]
    assert (unpack_mask(pack_mask(mask)) == mask).all()
