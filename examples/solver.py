"""The beam of beam.py as a UM-Bridge solver, for solver.toml: python examples/solver.py [PORT]

It needs `pip install umbridge`, whose server listens on every network interface.
"""

import sys

import umbridge
from beam import MATERIALS, beam


class Beam(umbridge.Model):
    def get_input_sizes(self, config):
        return [4]

    def get_output_sizes(self, config):
        return [3]

    def supports_evaluate(self):
        return True

    def __call__(self, parameters, config):
        depth, thickness, webs, choice = parameters[0]
        values = beam({"depth": depth, "thickness": thickness, "webs": webs, "material": [*MATERIALS][int(choice)]})
        return [[values["mass"], values["cost"], values["sag"]]]


if __name__ == "__main__":
    umbridge.serve_models([Beam("beam")], port=int(sys.argv[1]) if sys.argv[1:] else 4242, max_workers=4)
