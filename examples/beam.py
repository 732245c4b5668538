"""Evaluates the study of beam.toml: python examples/beam.py URL STUDY_ID"""

import sys

from illumap.client import Client

LENGTH, LOAD = 3, 10_000  # m, N
MATERIALS = {"steel": (210e9, 7850, 1), "aluminium": (70e9, 2700, 4)}  # Pa, kg/m³, price a kg


def beam(p):
    stiffness, density, price = MATERIALS[p["material"]]
    width = p["webs"] * p["thickness"]
    mass = density * width * p["depth"] * LENGTH
    sag = 4 * LOAD * LENGTH**3 / (stiffness * width * p["depth"] ** 3)
    return {"mass": mass, "cost": mass * price, "sag": 1000 * sag}


if __name__ == "__main__":
    url, id = sys.argv[1:]
    Client(url).study(id).evaluate(beam, batch=4)
