import numpy as np
import pytest
import shapely
from scipy.ndimage import center_of_mass
from scipy.signal import lfilter

from illumap.cfd.openair.domain import Domain
from illumap.cfd.openair.modes import dominant
from illumap.cfd.openair.scene import Scene, width_of
from illumap.cfd.openair.tally import Tally
from illumap.contracts.simulations import SimulationRequest


@pytest.fixture(scope="module")
def domain():
    request = SimulationRequest(shape={"outline": [(0, 0), (40, 0), (40, 40), (0, 40)]})
    return Domain(Scene.of(request, None), 180, "draft")


def tally_of(domain, speeds, block):
    tally = Tally(domain, block)
    for speed in speeds:
        tally.add(np.float32(speed * domain.air) ** 2)
    return tally


def test_a_uniform_wind_keeps_its_speed_up_to_the_walls(domain):
    tally = tally_of(domain, [1.1, 1.3] * 24, block=2)
    exposed = tally.exposures()[None]
    np.testing.assert_allclose(tally.over_disc(tally.fields()[0])[domain.air], 1.2, rtol=1e-4)
    assert (exposed.speedup.value, exposed.gust.value) == pytest.approx((1.2, 1.2 + 3 * 0.1), rel=1e-4)
    assert exposed.area_above(1.1).value == pytest.approx(domain.air.size * 2**2 - 40**2)
    assert exposed.area_above(exposed.speedup.value).value == 0


def test_a_disc_is_centred_on_its_cell_and_does_not_wrap_round(domain):
    field = np.zeros(domain.air.shape)
    field[[0, -10], [0, 10]] = 1
    spread = Tally(domain, 1).over_disc(field)
    assert center_of_mass(spread[-20:, :21]) == pytest.approx((10, 10), abs=1e-3)
    assert spread[-20:, :21].sum() == pytest.approx(1, abs=1e-3)
    assert np.abs(spread[:, -5:]).max() < 1e-6


def test_every_design_on_a_plot_has_the_same_grid():
    def extent(*bounds):
        shape, plot = ({"outline": shapely.get_coordinates(shapely.box(*b)).tolist()} for b in (bounds, (0, 0, 90, 50)))
        request = SimulationRequest(shape=shape, site={"plot": plot}, width=20)
        found = Domain(Scene.of(request, None), 200, "draft").extent
        return found.grid, *found.offset

    assert extent(0, 0, 90, 5) == extent(40, 30, 50, 50)


def test_the_standard_error_is_the_spread_of_the_means(domain):
    noise = lfilter([0.05], [1, -0.6], np.random.default_rng(0).normal(size=(60, 96)))
    means = [tally_of(domain, 1 + run, block=12).exposures()[None].speedup for run in noise]
    values, errors = np.array(means).T
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.2)


@pytest.mark.parametrize("angle", [0, 10, 45, 133])
def test_a_width_does_not_turn_with_the_building(angle):
    shapes = {40: shapely.box(0, 0, 40, 40), 100: shapely.box(0, 0, 12, 100), 30: shapely.Point(1e6, 0).buffer(15, 200)}
    for width, shape in shapes.items():
        parts = shapely.MultiPolygon([shapely.affinity.rotate(shape, angle), shapely.box(500, 0, 505, 5)])
        assert width_of(parts) == pytest.approx(width, rel=1e-4)


def test_dmd_finds_travelling_waves_in_the_order_of_their_strength():
    t, x, y = np.ogrid[:64, :30, :20]
    film = 3 + np.cos(x / 3 - 2 * np.pi * 0.3 * 0.2 * t) + 2 * np.cos(y / 2 - 2 * np.pi * 0.14 * 0.2 * t)
    modes = dominant(film, 0.2)
    assert [mode.frequency for mode in modes] == pytest.approx([0.14, 0.3], abs=1e-6)
    assert [mode.amplitude for mode in modes] == pytest.approx([2**0.5, 0.5**0.5], rel=1e-3)
