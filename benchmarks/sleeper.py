"""A cfd worker that sleeps in place of solving, so that many fit on one core: `sleeper.py SECONDS`."""

import os
import random
import signal
import sys
import threading
import time

import numpy as np

from illumap.cfd.engines import AUTO
from illumap.cfd.masks import unpack_mask
from illumap.context import Context
from illumap.contracts.simulations import ThesisResult
from illumap.jobs.job import Handler
from illumap.jobs.worker import work
from illumap.settings import Settings
from illumap.store.tables import simulations


def sleep(job):
    solid = unpack_mask(job.set(state="running").shape)
    time.sleep(seconds := float(sys.argv[1]) * random.Random(job.id).uniform(0.9, 1.1))
    across, along = (np.mean(solid.any(axis=axis)) for axis in (0, 1))
    values = {"u_max": 0.08 + 0.1 * across - 0.02 * along, "enstrophy": 0.15 + 0.9 * across * along}
    result = ThesisResult(**values, u_max_se=0, enstrophy_se=0, engine="cpu", seconds=seconds, cpu_seconds=0)
    job.set(state="done", result=result.model_dump())


settings, stop = Settings(), threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stop.set())
handlers = [Handler(AUTO["cpu"], simulations, sleep)]
work(Context(settings).store, handlers, timeout=settings.heartbeat_timeout, stop=stop)
os._exit(0)
