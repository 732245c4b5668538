"""Designs as a page shows them: evaluated, predicted or the baseline, each with its errors and its outline."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import sqlalchemy as sa

from illumap.arrays import pack
from illumap.contracts.charts import BASELINE_KEY, MAX_CHARTED_PARAMETERS, Design, Outline, Quantity
from illumap.contracts.definitions import Definition
from illumap.contracts.results import PredictedElite, Predictions
from illumap.contracts.studies import Sample, Settings
from illumap.errors import Refusal
from illumap.search.records import studies, trials
from illumap.search.sites import plans
from illumap.search.sites.ground import geometry_of
from illumap.search.sites.measures import details_on
from illumap.search.sites.shapes import shapes_of
from illumap.search.wording import label_in
from illumap.space import Space
from illumap.store import tables
from illumap.store.database import Row

ERROR = "_se"  # ends the name of a value's standard error
KEPT_OUTLINES = 20_000


class Portraits:
    def __init__(self, store: sa.Engine, study: Row) -> None:
        self._store, self._study = store, study
        self.definition = studies.definition_of(study)
        self.space = Space(self.definition.parameters)

    def evaluated(self, samples: Sequence[Sample]) -> list[Design]:
        return [
            Design(
                key=str(sample.id),
                source="failed" if sample.reason else "evaluated",
                sample=sample.id,
                parameters=sample.parameters,
                outline=outline,
                simulation=sample.simulation,
                reason=sample.reason,
                **_with_errors(sample.values),
            )
            for sample, outline in zip(samples, self._outlines([s.parameters for s in samples]), strict=True)
        ]

    def predicted(self, map_id: str, predictions: Sequence[PredictedElite]) -> list[Design]:
        return [
            Design(
                key=f"{map_id}-{p.cell}",
                source="predicted",
                parameters=p.parameters,
                values={name: estimate.mean for name, estimate in p.predicted.items()},
                errors={name: estimate.std for name, estimate in p.predicted.items() if estimate.std},
                outline=outline,
            )
            for p, outline in zip(predictions, self._outlines([p.parameters for p in predictions]), strict=True)
        ]

    def baseline(self) -> Design | None:
        site, known = self.definition.site, self.definition.reference.baseline
        if not (site and site.baseline):
            return None
        return Design(
            key=BASELINE_KEY,
            source="baseline",
            pending=not (known and known.values),
            outline=plans.outlines(self.definition, [geometry_of(site.baseline)])[0],
            simulation=known.simulation if known and known.values else None,
            **_with_errors(known.values if known else {}),
        )

    def repeated(self) -> list[Design]:
        """The samples of a study that runs another's again."""
        count = len(origin.samples) if (origin := self.definition.reference.origin) else 0
        return self.evaluated(list(trials.samples(self._store, self._study, 0, count)))

    def compared(self) -> dict[str, Any]:
        """The fields of a `Compared`."""
        baseline = self.baseline()
        names = [*self._study.names, *(baseline.values if baseline else ())]
        return {"quantities": quantities_of(self.definition, names), "baseline": baseline}

    def named(self, keys: Sequence[str], predictions_of: Callable[[str], Predictions]) -> list[Design]:
        """A prediction that has been evaluated since gives its sample, under the same key."""
        by_cell = cache(lambda map_id: {str(p.cell): p for p in predictions_of(map_id).predictions})

        def one(key: str) -> Design | None:
            if key == BASELINE_KEY:
                return self.baseline()
            if re.fullmatch(r"0|[1-9][0-9]{0,8}", key):
                return self._sample(self._trial(tables.trials.c.id == int(key)))
            map_id, _, cell = key.partition("-")
            if not (prediction := cell and by_cell(map_id).get(cell)):
                return None
            trial = self._trial(tables.trials.c.design == pack(self.space.read(prediction.parameters, field="key")))
            design = self._sample(trial) or self.predicted(map_id, [prediction])[0]
            return design.model_copy(update={"key": key, "pending": bool(trial and trial.place is None)})

        designs = [one(key) for key in keys]
        if None in designs:
            unknown = keys[designs.index(None)][:80]
            raise Refusal(f"the study has no design {unknown!r}; take a key from its chart", status=404)
        return [design for design in designs if design]

    def _trial(self, condition: sa.ColumnElement[bool]) -> Row | None:
        c = tables.trials.c
        query = tables.trials.select().where(c.study_id == self._study.id, c.state != "lost", condition).order_by(c.id)
        with self._store.connect() as connection:
            return connection.execute(query.limit(1)).first()

    def _sample(self, trial: Row | None) -> Design | None:
        return self.evaluated(trials.as_samples(self.space, [trial]))[0] if trial and trial.place is not None else None

    def _outlines(self, designs: Sequence[Settings]) -> list[Outline | None]:
        """Kept, since a live map asks for nearly the same ones again and again."""
        kept, keys = _kept_outlines(self._study.id), [tuple(design.values()) for design in designs]
        found = [kept.get(key) for key in keys]
        new = [i for i, outline in enumerate(found) if outline is None]
        if new and (shapes := shapes_of(self.definition, [designs[i] for i in new])):
            if len(kept) > KEPT_OUTLINES:
                kept.clear()
            for i, outline in zip(new, plans.outlines(self.definition, shapes), strict=True):
                found[i] = kept[keys[i]] = outline
        return found


def quantities_of(definition: Definition, values: Sequence[str]) -> list[Quantity]:
    """The objective and the features first, then the other values, then the first parameters."""
    parameters = {p.name: p for p in definition.parameters if not p.choices}
    recorded = [name for name in values if not _is_an_error(name, values)]
    minor = set(details_on(definition.site) if definition.site else ()) - set(definition.needed)
    axes = [each.name for each in (definition.objective, *definition.features)]
    return [
        Quantity(
            name=name,
            label=label_in(definition, name) or name,
            parameter=name in parameters and name not in (*axes, *recorded),
            log=name in parameters and parameters[name].log,
            minor=name in minor,
        )
        for name in dict.fromkeys(
            [*definition.needed, *sorted(recorded, key=minor.__contains__), *list(parameters)[:MAX_CHARTED_PARAMETERS]]
        )
    ]


def _is_an_error(name: str, names: Sequence[str] | Mapping[str, Any]) -> bool:
    return name.endswith(ERROR) and name.removesuffix(ERROR) in names


def _with_errors(told: Mapping[str, float | None]) -> dict[str, Any]:
    errors = {name.removesuffix(ERROR): value for name, value in told.items() if _is_an_error(name, told)}
    return {
        "values": {name: value for name, value in told.items() if not _is_an_error(name, told)},
        "errors": {name: error for name, error in errors.items() if error is not None},
    }


@lru_cache(maxsize=4)
def _kept_outlines(study_id: str) -> dict[tuple[Any, ...], Outline | None]:
    return {}
