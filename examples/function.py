"""Maps a Python function. Start `illumap serve` first."""

from illumap.client import Client

study = Client().create_study(
    parameters=[{"name": name, "low": -1, "high": 1} for name in "xyz"],
    objective={"name": "cost", "goal": "min"},
    features=[{"name": "reach", "bins": 8}],
    budget=40,
)
study.evaluate(lambda p: {"cost": p["x"] ** 2 + p["y"] ** 2 + p["z"] ** 2, "reach": p["x"] + p["y"]}, batch=4)
for elite in study.archive().elites:
    print(elite.parameters, elite.values)
