import gzip

import pandas as pd
import pytest

from illumap.client import Refusal
from support import BOWL, bowl, problem


def results(trials):
    return [{"id": t.id, "values": bowl(t.parameters) | ({"cost": None} if t.id == 3 else {})} for t in trials]


@pytest.fixture
def study(client):
    study = client.create_study(**BOWL, strategy="cma-mae", budget=100)
    study.tell(results(study.ask(32)[::-1]))
    study.tell(results(study.ask(16)[2:]))
    return study


def test_an_imported_study_is_the_same_and_carries_on_the_same(client, study, tmp_path):
    study.more_like([5])
    copy = client.import_study(study.download("export", tmp_path / "study.jsonl.gz"))
    assert copy.status() == study.status().model_copy(update={"id": copy.id, "paused": True})
    assert list(copy.samples()) == list(study.samples())
    assert (copy.archive(), copy.progress()) == (study.archive(), study.progress())
    copy.resume()
    assert [trial.id for trial in copy.ask(2)] == [32, 33]  # leases don't travel
    assert copy.ask(16) == study.ask(16)


def test_stars_travel_in_their_order_and_so_do_starred_predictions(server, client, study, tmp_path):
    made = study.prediction_map()
    first, second = (f"{made.id}-{prediction.cell}" for prediction in made.result.predictions[:2])
    for key in (9, second, 10, first):
        study.star(key)
    starred, file = study.stars(), study.download("export", tmp_path / "study")
    study.delete()
    copy = client.import_study(client.import_study(file).download("export", tmp_path / "again"))
    assert [star.model_dump(exclude={"key"}) for star in copy.stars()] == [
        s.model_dump(exclude={"key"}) for s in starred
    ]

    text = gzip.decompress(file.read_bytes())
    for damaged, cause in [
        (text[: text.rindex(b'{"design"')], "3 of 4 stars"),
        (text.replace(b'{"design":9}', b'{"design":32}'), "no evaluated sample 32"),
        (text.replace(b'"parameters":{"a"', b'"parameters":{"c"'), "not a prediction"),
    ]:
        assert cause in problem(server.post("/v1/studies/import", data=gzip.compress(damaged)), 422)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text, "not an exported study"),
        (lambda text: b"", "line 1"),
        (lambda text: gzip.compress(text)[:-100], "damaged"),
        (lambda text: gzip.compress(b"\n".join(text.splitlines()[:10])), "cut short"),
        (lambda text: gzip.compress(text + text.splitlines()[-1]), "doesn't fit the header"),
        (lambda text: gzip.compress(text.replace(b'"version":1', b'"version":2')), "version"),
        (lambda text: gzip.compress(text.replace(b'"place":7,', b'"place":8,')), "same place"),
        (lambda text: gzip.compress(text.replace(b'"place":7,', b'"place":80,')), "disagree"),
        (lambda text: gzip.compress(text.replace(b'"design":[0.', b'"design":[7.')), "outside"),
    ],
)
def test_a_damaged_file_is_refused_and_leaves_no_study(server, study, damage, cause):
    text = gzip.decompress(server.get(f"/v1/studies/{study.id}/export").content)
    before = [each.id for each in server.client.studies()]
    assert cause in problem(server.post("/v1/studies/import", data=damage(text)), 422)
    assert [each.id for each in server.client.studies()] == before


def test_a_file_that_unpacks_without_end_is_refused(server):
    assert "unpacks" in problem(server.post("/v1/studies/import", data=gzip.compress(b" " * 2**24)), 413)


@pytest.mark.parametrize("source", ["study", "csv"])
def test_earlier_samples_fill_the_archive_and_cost_no_budget(client, study, tmp_path, source):
    earlier = study if source == "study" else study.download("samples.csv", tmp_path / "samples.csv")
    later = client.create_study(**BOWL, budget=4, start_from=earlier)
    status = later.status()
    assert (status.given, status.failed, status.evaluations, status.paused) == (46, 1, 0, False)
    assert [e.values for e in later.archive().elites] == [e.values for e in study.archive().elites]
    assert later.evaluate(bowl, batch=4).evaluations == 4
    assert later.archive().qd_score > study.archive().qd_score


def test_a_log_of_runs_is_read_as_it_was_kept_and_says_what_it_leaves_out(client, tmp_path):
    rows = ["run;date;a;b;cost;sum;gap", "1;01.03.2026;0,5;0;1,250;0,5;#NV", "3b;02.03.2026;0;1;#ZAHL!;-;2"]
    (sheet := tmp_path / "runs.csv").write_text("\n".join([*rows, "4;03.03.2026;0;7;1;1;1"]))
    study = client.create_study(**BOWL)
    notes = study.add_samples(sheet).notes
    assert [words in note for words, note in zip(("'run'", "'date'", "line 4: 'b'"), notes, strict=True)] == [True] * 3
    good, failed = study.samples()
    assert (good.values, failed.reason) == ({"cost": 1.25, "sum": 0.5, "gap": None}, "cost is null, sum is null")
    again = study.add_samples(study.samples_frame())
    assert (again.given, again.notes) == (2, ["Left out 2 that the study has already."])


def test_samples_that_are_given_later_are_marked_and_cost_no_evaluations(server, client, tmp_path):
    study = client.create_study(**BOWL, strategy="map-elites", budget=20)
    study.tell(results(study.ask(20)))
    designs = [{"a": i / 20, "b": 0} for i in range(20)]
    pd.DataFrame([design | bowl(design) for design in designs]).to_excel(tmp_path / "runs.xlsx", index=False)
    study.add_samples(tmp_path / "runs.xlsx")
    for each in (study, client.import_study(study.download("export", tmp_path / "study"))):
        assert [(point.samples, point.evaluations) for point in each.progress()] == [(16, 16), (32, 20), (40, 20)]
        assert each.samples_frame().source.tolist() == ["evaluated"] * 20 + ["given"] * 20
    sheet = server.get(f"/v1/studies/{study.id}/samples.csv").text
    assert [line.rpartition(",")[2] for line in sheet.splitlines()[::20]] == ["source", "evaluated", "given"]
    assert server.post(f"/v1/studies/{study.id}/samples.csv", data=sheet).json()["given"] == 20


def test_predicted_rows_never_become_samples(client, tmp_path):
    sheet = tmp_path / "designs.csv"
    sheet.write_text("source,a,b,cost,sum,predicted_cost\nevaluated,0,0,0,0,\npredicted,1,1,,,2\n")
    (sample,) = client.create_study(**BOWL, start_from=sheet).samples()
    assert sample.values == {"cost": 0, "sum": 0}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,cost\n0,0,0\n", "no column for 'sum'"),
        ("a,b,cost,sum\n0,7,0,0\n", "line 2: 'b' is 7.0; give a number from -1.0 to 1.0"),
        ("a,b,cost,sum\n0,,0,0\n", "line 2: parameter 'b' is missing"),
        ("a,b,cost,sum\n", "no rows"),
        ("a,b,cost,sum\n" + "0,0,0,0\n" * 4000, "at most 4,096"),
    ],
    ids=["column", "range", "cell", "empty", "many"],
)
def test_a_bad_sheet_is_refused_and_leaves_no_study(client, tmp_path, text, cause):
    (sheet := tmp_path / "samples.csv").write_text(text)
    before = [each.id for each in client.studies()]
    with pytest.raises(Refusal, match=cause):
        client.create_study(**BOWL, start_from=sheet)
    assert [each.id for each in client.studies()] == before
