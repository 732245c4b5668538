"""A real UM-Bridge server, whose faults the tests choose by `config`."""

import os
import sys
import time
import uuid
from pathlib import Path

import umbridge


class Bowl(umbridge.Model):
    def get_input_sizes(self, config):
        return [1, 1]

    def get_output_sizes(self, config):
        return [2, 1]

    def supports_evaluate(self):
        return True

    def __call__(self, parameters, config):
        [a], [b] = parameters
        if folder := config.get("gate"):
            Path(folder, f"{a} {uuid.uuid4().hex}.call").touch()
            while not Path(folder, "open").exists() and a > config.get("gated", -2):
                time.sleep(0.02)
        if a > config.get("crash", 1):
            os._exit(1)
        if a > config.get("raise", 1):
            raise RuntimeError("the mesh broke")
        if a < config.get("short", -1):
            return [[0.0]]
        return [[float("nan") if b > config.get("nan", 1) else a**2 + b**2, a + b], [a - b]]


if __name__ == "__main__":
    umbridge.serve_models([Bowl("bowl")], port=int(sys.argv[1]), max_workers=16)
