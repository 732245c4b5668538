"""A mutation that follows the models' gradients."""

import numpy as np

from illumap.arrays import Floats
from illumap.search.history import History
from illumap.search.models import Models
from illumap.search.strategies.illumination import iso_line
from illumap.search.task import Task, usable

SHORTEST, LONGEST = 0.005, 0.06  # steps uphill: the root mean square over the parameters, as a share of their ranges
WOBBLE = 0.3  # the random part of such a step
SHIFT = 1 / 8  # across the map, as a share of the features' ranges
REDRAWN = 8  # one child in so many has a parameter redrawn, which no gradient would do for a choice


class Climb:
    """Half of the children come from Iso+LineDD. The others go uphill at fixed features, then across the map."""

    def __init__(self, task: Task, history: History, models: Models) -> None:
        self._task, self._models = task, models
        # A cheap value has no model. A plane through its samples is enough to aim by.
        known = usable(task.definition, history.values)
        points, told = history.points(known), dict(history.told(known))
        told |= {f.name: np.log(told[f.name]) for f, log in zip(task.definition.features, task.log, strict=True) if log}
        self._planes = {
            name: np.linalg.lstsq(points - points.mean(axis=0), told[name])[0]
            for name in models.cheap
            if name in task.definition.needed
        }

    def __call__(self, elites: Floats, count: int, rng: np.random.Generator) -> Floats:
        used, parent = np.unique(rng.integers(len(elites), size=count // 2), return_inverse=True)
        uphill, across = self._directions(elites[used])
        steps = uphill[parent] + WOBBLE * rng.normal(size=(len(parent), elites.shape[1]))
        steps *= np.exp(rng.uniform(np.log(SHORTEST), np.log(LONGEST), (len(parent), 1)))
        shifts = SHIFT * rng.normal(size=(len(parent), across.shape[1])) * rng.random((len(parent), 1)) ** 2
        climbers = elites[used[parent]] + steps + np.einsum("nf,nfp->np", shifts, across[parent])

        others = iso_line(elites, count - len(parent), rng)
        redrawn = np.arange(count // REDRAWN)
        others[redrawn, rng.integers(elites.shape[1], size=len(redrawn))] = rng.random(len(redrawn))
        return np.vstack([climbers, others])

    def _directions(self, points: Floats) -> tuple[Floats, Floats]:
        """The way uphill (n, parameters), and the step that moves each measure by 1 (n, features, parameters)."""
        task = self._task
        names = [value.name for value in (task.definition.objective, *task.definition.features)]
        known = {name: np.broadcast_to(plane, points.shape) for name, plane in self._planes.items()}
        known |= self._models.slopes([name for name in names if name not in known], points)
        uphill = known[names[0]] / (task.best - task.worst)
        free = ~((points <= 0) & (uphill < 0) | (points >= 1) & (uphill > 0))
        slopes = np.stack([known[name] for name in names[1:]], axis=1)
        slopes *= free[:, None] / np.ptp(task.warped(task.ranges.T), axis=0)[:, None]
        # A damped pseudo-inverse: features may be flat or depend on each other.
        gram = slopes @ slopes.mT
        damping = 1e-4 + 1e-9 * gram.max(axis=(1, 2), keepdims=True)
        across = np.linalg.solve(gram + damping * np.eye(len(task.ranges)), slopes)
        uphill = free * uphill - np.einsum("nf,nfp->np", np.einsum("nfp,np->nf", slopes, uphill), across)
        return uphill / (np.sqrt(np.mean(uphill**2, axis=1, keepdims=True)) + 1e-30), across
