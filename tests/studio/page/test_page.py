"""The page, in Chromium, as a user meets it."""

import re

import ezdxf
import numpy as np
import pytest
import shapely

from illumap.contracts.simulations import CAVEAT
from support import BOWL, ROOT, Server, bowl, eventually

expect = pytest.importorskip("playwright.sync_api").expect

CORNER = ROOT / "examples/corner"
MARKUP = "</title></style><img src=//evil.example/x onerror=alert(1)><b id=bold>&amp;"
PLANE = {**BOWL, "features": [{"name": name, "low": -2, "high": 2, "bins": 8} for name in ("sum", "gap")]}


def tell(study, count, values=bowl):
    study.tell([{"id": trial.id, "values": values(trial.parameters)} for trial in study.ask(count)])


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def tab(page, name):
    page.get_by_role("navigation", name="Study").get_by_role("link", name=name).click()


def downloaded(page, name, to):
    with page.expect_download() as download:
        press(page, name)
    download.value.save_as(to)
    return to


def tiles(page, source="evaluated"):
    return page.locator(f".map [data-source={source}]")


def keys(page):
    return {int(key) for key in tiles(page).evaluate_all("tiles => tiles.map(tile => tile.dataset.key)")}


def layer(path, name):
    rings = (shapely.Polygon(line.get_points("xy")) for line in ezdxf.readfile(path).query(f"*[layer=='{name}']"))
    return shapely.symmetric_difference(next(rings), next(rings, shapely.Polygon()))


def test_from_a_dropped_drawing_to_a_dxf_and_a_report(page, server, tmp_path):
    page.goto(server.url)
    page.get_by_role("link", name="New study").click()
    page.locator(".drop input").set_input_files([CORNER / "site.dxf", CORNER / "weather.epw"])
    page.get_by_label("Role of STREET").select_option("")
    page.get_by_label("Call TERRACE").fill("café")
    expect(page.get_by_label("Value", exact=True).locator(":checked")).to_have_text("Speed-up at café")
    for name in ("NEIGHBOURS", "TERRACE"):  # they would only make the grid larger
        page.get_by_label(f"Role of {name}").select_option("")
    expect(page.get_by_text("774 m² · 31 × 30 m · 1 part · drawn in mm")).to_be_visible()
    fields = {
        "Directions to": "1",
        "North": "20",
        "Designs to": "2",
        "Least": "700",
        "Most floor": "750",
        "Name": "mine",
    }
    for label, text in fields.items():
        page.get_by_label(label).fill(text)
    preview = page.get_by_role("complementary", name="Preview")
    for text in ("of 700 to 750 m²", "3 simulations in 1 direction", "wind from 247.5°", "It takes ", CAVEAT):
        expect(preview).to_contain_text(text)
    press(page, "Start the study")

    expect(page.get_by_text("Done", exact=True)).to_be_visible()
    study = server.client.study(re.search(r"studies/(\w+)", page.url)[1])
    definition, elites = study.status().definition, study.archive().elites
    assert (definition.name, definition.simulation.site.north) == ("mine", 20)
    expect(page.locator(".map .shape.evaluated")).to_have_count(len(elites))
    expect(page.get_by_text(CAVEAT)).to_be_in_viewport()
    tiles(page).first.dblclick()
    page.wait_for_function("() => document.querySelector('img.flow')?.naturalWidth")
    press(page, "Star")
    expect(page.get_by_role("button", name="Starred")).to_be_visible()
    tab(page, "Shortlist")
    expect(page.get_by_role("columnheader", name="Baseline")).to_be_visible()
    press(page, "Simulate more finely")
    expect(page.get_by_role("dialog")).to_contain_text("on one core")
    press(page, "Back")
    drawing = downloaded(page, "Download DXF", tmp_path / "designs.dxf")
    design = layer(drawing, f"design-{elites[0].id}")
    assert design.area == pytest.approx(elites[0].values["area"] * 1e6)
    assert layer(CORNER / "site.dxf", "PLOT").contains(design)

    tab(page, "Report")
    report = downloaded(page, "Download the report", tmp_path / "report.html")
    page.goto("about:blank")
    page.context.set_offline(True)
    page.goto(report.as_uri())
    expect(page.get_by_text(CAVEAT)).to_be_visible()
    expect(page.get_by_role("columnheader", name=f"Design {elites[0].id}")).to_be_visible()
    assert page.evaluate("() => [...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert page.evaluate("() => document.fonts.ready.then(fonts => [...fonts].map(font => font.status))") == ["loaded"]


def test_markup_stays_text_in_every_view_and_in_the_report(page, server, tmp_path):
    parameters = [*BOWL["parameters"], {"name": MARKUP + "p", "choices": [MARKUP, MARKUP + "2"]}]
    features = [{"name": MARKUP, "bins": 4}, {"name": "sum", "bins": 4, "label": MARKUP + "l"}]
    study = server.client.create_study(**{**BOWL, "name": MARKUP, "parameters": parameters, "features": features})
    tell(study, 8, lambda p: {**bowl(p), MARKUP: p["a"]})
    study.tell([{"id": study.ask()[0].id, "reason": MARKUP + "r"}])
    sample = study.archive().elites[0].id
    views = {"": "", "map": "l", f"designs/{sample}": "p", "analysis": "r", "report": "l"}

    def assert_only_text(suffix):
        expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
        expect(page.get_by_text(MARKUP + suffix).locator("visible=true").first).to_be_visible()
        assert page.locator("#bold, img[onerror]").count() == 0

    for view, suffix in views.items():
        page.goto(f"{server.url}/#/{view and f'studies/{study.id}/{view}'}")
        assert_only_text(suffix)
    page.goto(downloaded(page, "Download the report", tmp_path / "report.html").as_uri())
    assert_only_text("l")
    expect(page.get_by_role("row", name=MARKUP + "p").get_by_role("cell").first).to_contain_text(MARKUP)
    assert (page.title(), page.locator("script").count()) == (MARKUP, 0)


def test_the_map_fills_in_live_and_follows_its_controls_and_the_keyboard(page, server):
    study = server.client.create_study(**PLANE, strategy="map-elites")
    page.goto(f"{server.url}/#/studies/{study.id}")
    expect(page.get_by_text("Waiting for the first design")).to_be_visible()
    tell(study, 64)
    elites = study.archive().elites
    expect(tiles(page)).to_have_count(len(elites))

    page.get_by_label("Threshold").fill("100")
    costs = np.array([elite.values["cost"] for elite in elites])
    page.wait_for_url(re.compile("limit="))
    within = costs <= float(page.url.partition("limit=")[2])
    assert 0 < within.sum() < len(elites)
    expect(page.get_by_text(f"{within.sum()} of {len(elites)} evaluated designs meet it")).to_be_visible()
    fills = tiles(page).evaluate_all("tiles => tiles.map(tile => tile.getAttribute('fill').match(/\\d+/g).map(Number))")
    red, _, blue = np.transpose(fills)
    assert (np.where(within, blue - red, red - blue) > 40).all()  # so none is near white

    start = next(each for each in elites if each.cell + 8 in {other.cell for other in elites})
    right = next(each for each in elites if each.cell == start.cell + 8)
    page.locator(f"[data-key='{start.id}']").click()
    page.mouse.move(0, 0)  # the design under the pointer would be shown instead
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", name=re.compile(rf"Design {right.id}(?!\d)"))).to_be_visible()
    page.keyboard.press("s")
    expect(page.locator(".map .star")).to_have_count(1)
    assert [each["sample"] for each in server.get(f"/v1/studies/{study.id}/stars").json()["designs"]] == [right.id]

    page.get_by_label("Across").select_option("a")
    wanted = {elite.id for elite in study.archive(features=["a", "gap"]).elites}
    eventually(lambda: keys(page) == wanted)
    page.reload()
    eventually(lambda: keys(page) == wanted)
    for width in (768, 1024):
        page.set_viewport_size({"width": width, "height": 1024})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_a_prediction_is_marked_as_one_until_it_is_evaluated_and_then_leads_the_search(page, server):
    study = server.client.create_study(**PLANE, budget=12)
    tell(study, 12)
    page.goto(f"{server.url}/#/studies/{study.id}/map")
    press(page, "Predict the empty cells")
    tiles(page, "predicted").first.click()
    assert keys(page) == {elite.id for elite in study.archive().elites}
    expect(page.get_by_role("complementary", name="Chosen design")).to_contain_text("Predicted only")
    press(page, "Star")
    tab(page, "Shortlist")
    press(page, "for real")
    expect(page.get_by_text("Being evaluated")).to_be_visible()
    tell(study, 1)
    expect(page.get_by_role("columnheader", name="Design 12 Evaluated")).to_be_visible()
    press(page, "More like this")
    page.get_by_label("More evaluations").fill("5")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The search stays near design 12")).to_be_visible()
    assert (study.status().focus, study.status().definition.budget) == ([12], 18)


def test_the_list_steers_a_study(page, server):
    study = server.client.create_study(**BOWL, name="to be steered", budget=10)
    page.goto(server.url)
    entry = page.get_by_role("listitem").filter(has_text="to be steered")
    steps = [("Pause", "Paused"), ("Resume", "Running"), ("Pause", "Paused"), ("Extend", "has 10 evaluations left")]
    for button, then in [*steps, ("Extend", "Running"), ("Cancel", ""), ("Cancel it", "Cancelled")]:
        press(entry, button)
        expect(entry).to_contain_text(then or "Back")
    assert (study.status().state, study.status().definition.budget) == ("cancelled", 15)
    press(entry, "Delete")
    press(entry.get_by_role("dialog"), "Delete")
    expect(entry).to_have_count(0)
    page.expected = ["404"]
    page.goto(f"{server.url}/#/studies/{study.id}")
    expect(page.get_by_text("There is no such study")).to_be_visible()


def test_a_file_without_units_is_asked_about_and_the_form_outlasts_another_view(page, server, tmp_path):
    page.expected = ["422"]
    (file := tmp_path / "plot.csv").write_text("x,y\n0,0\n100,0\n100,200\n0,200\n")
    page.goto(f"{server.url}/#/new")
    page.locator(".drop input").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("Units")
    expect(page.get_by_role("button", name="Start the study")).to_be_disabled()
    expect(page.get_by_role("complementary", name="Preview")).to_contain_text("To start, put plot.csv right")
    page.get_by_label("Units", exact=True).select_option("ft")
    expect(page.get_by_text("30.48 × 60.96 m")).to_be_visible()
    expect(page.get_by_role("button", name="Start the study")).to_be_enabled()
    expect(page.get_by_text("A sample site")).to_have_count(0)

    page.get_by_label("Wind from (°)").fill("250")
    page.get_by_label("Role of plot").select_option("neighbours")
    page.get_by_role("link", name="Studies").click()
    expect(page.locator(".drop")).to_have_count(0)
    page.go_back()
    expect(page.get_by_text("30.48 × 60.96 m")).to_be_visible()
    expect(page.get_by_label("Wind from (°)")).to_have_value("250")
    expect(page.get_by_label("Role of plot")).to_have_value("neighbours")


def test_a_built_in_maze_shows_its_walls_and_a_robots_path(page, server):
    study = server.client.create_study(problem="maze", strategy="map-elites", budget=64)
    study.wait()
    page.goto(f"{server.url}/#/studies/{study.id}")
    expect(page.locator(".map .walls")).to_be_visible()
    page.get_by_role("link", name="Open").click()
    expect(page.get_by_label("The robot's path")).to_be_visible()
    tab(page, "Analysis")
    expect(page.locator(".curves .plot")).to_have_count(3)  # they would push the axis away from under the pointer
    axis = page.get_by_label("Parallel coordinates").locator(".overlay").first
    axis.drag_to(axis, source_position={"x": 10, "y": 1}, target_position={"x": 10, "y": 150})
    expect(page.get_by_text("within the ranges")).to_be_visible()
    assert 0 < page.locator(".lines .faint").count() < len(study.archive().elites)


def test_with_a_token_the_page_opens_and_asks_for_it(page, tmp_path):
    page.expected = ["401", "ERR_"]
    with Server(tmp_path, "--workers", "0", token="0123456789abcdef") as server:
        policy = page.goto(server.url).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        for token, text in [("wrong", "not this server's token"), ("0123456789abcdef ", "No studies yet")]:
            page.get_by_label("Token").fill(token)
            press(page, "Open")
            expect(page.get_by_text(text)).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("doesn't answer")
