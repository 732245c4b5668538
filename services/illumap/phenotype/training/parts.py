"""What is done with a data set's rows: training on some, and scoring on those that were held back."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from illumap import dcgp
from illumap.arrays import Floats
from illumap.contracts.evolution import (
    MAX_POPULATION,
    Contents,
    Encoding,
    Metrics,
    Population,
    Score,
    Trained,
    TrainingRequest,
)
from illumap.errors import Refusal
from illumap.phenotype.training import sgd
from illumap.phenotype.training.sgd import Examples


class Parts(NamedTuple):
    encoding: Encoding
    training: Examples
    validation: Examples
    test: Examples
    probes: NDArray[Any]

    @classmethod
    def of(cls, contents: Contents, data: bytes) -> Self:
        split = contents.split
        rows = np.frombuffer(data, "<f4").reshape(split.rows, -1)
        parts = np.split(rows, [split.training, split.training + split.validation])
        training, validation, test = (Examples(part[:, :-1], part[:, -1]) for part in parts)
        return cls(contents.encoding, training, validation, test, training.x[: contents.probes])

    def networks(self, population: Population, *, most: int = MAX_POPULATION) -> dcgp.Networks:
        grid, encoding = population.grid, self.encoding
        if (grid.inputs, grid.outputs) != (encoding.inputs, encoding.outputs):
            raise Refusal(f"the data set has {encoding.inputs} inputs and {encoding.outputs} outputs", field="grid")
        if len(networks := dcgp.unpack(grid, population.networks)) > most:
            raise Refusal(f"there are {len(networks):,}; give at most {most:,}", field="networks")
        return networks

    def train(
        self, request: TrainingRequest, networks: dcgp.Networks, meanwhile: Callable[[], None] = lambda: None
    ) -> Trained:
        trained = sgd.train(
            request.grid,
            networks,
            self.training,
            validation=self.validation,
            classifies=bool(self.encoding.classes),
            epochs=request.epochs,
            patience=request.patience,
            rate=request.learning_rate,
            decay=request.decay,
            seed=request.seed,
            meanwhile=meanwhile,
        )
        phenotypes = None
        if request.phenotypes:
            z = sgd.outputs(request.grid, trained.networks, self.probes)
            phenotypes = np.nan_to_num(softmax(z, axis=2) if self.encoding.classes else z).astype("<f4").tobytes()
        return Trained(
            networks=trained.networks.tobytes(),
            fitness=_finite(trained.fitness),
            validation_loss=_finite(trained.losses),
            training_loss=_finite(trained.training_losses),
            epochs=trained.epochs.tolist(),
            phenotypes=phenotypes,
        )

    def score(self, one: Population) -> Score:
        encoding, (x, y) = self.encoding, self.test
        z = sgd.outputs(one.grid, self.networks(one, most=1), x)[0].astype(float)
        # The target of a regression is centred on the training rows' mean.
        trivial = np.log(np.bincount(self.training.y.astype(int), minlength=z.shape[1])) if encoding.classes else 0
        network, baseline = (self._metrics(each) for each in (z, np.broadcast_to(trivial, z.shape)))
        return Score(target=encoding.target, task=encoding.task, rows=len(y), network=network, baseline=baseline)

    def _metrics(self, z: NDArray[Any]) -> Metrics:
        y, scale = self.test.y.astype(float), self.encoding.scale
        if self.encoding.classes:
            own = log_softmax(z, axis=1)[np.arange(len(y)), y.astype(int)]
            return Metrics(log_loss=-own.mean(), accuracy=np.mean(z.argmax(axis=1) == y))
        misses = abs(z[:, 0] - y)
        r2 = 1 - np.mean(misses**2) / y.var() if np.ptp(y) else None
        return Metrics(rmse=scale * np.sqrt(np.mean(misses**2)), mae=scale * misses.mean(), r2=r2)


def _finite(values: Floats) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
