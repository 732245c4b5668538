"""The models that this process has ready to predict."""

import threading

import sqlalchemy as sa

from illumap.contracts.models import Fit
from illumap.predictor.predictor import Predictor
from illumap.store.records import find
from illumap.store.tables import models
from illumap.surrogate.sizing import held_bytes
from illumap.surrogate.training import training_of

KEPT_BYTES = 2**29  # beside the latest model, whatever its size
KEPT_MODELS = 32
SMALL_BYTES = 2**26

_ready: dict[str, tuple[Predictor, int]] = {}  # least recently used first; an id always means the same model
_using, _conditioning = threading.Lock(), (threading.Lock(), threading.Lock())


def predictor_of(store: sa.Engine, id: str) -> Predictor:
    """For a model that is done."""
    if predictor := _known(id):
        return predictor
    model = find(store, models, id)
    fit = Fit(**model.result)
    linear, approximate = all(each.plane for each in fit.outputs), any(each.approximate for each in fit.outputs)
    size = held_bytes(fit, fit.rows, linear=linear, approximate=approximate)
    # One at a time bounds the memory, and callers of the same model share the work. Small ones don't wait for large.
    with _conditioning[size > SMALL_BYTES]:
        if predictor := _known(id):
            return predictor
        predictor = Predictor(fit, training_of(store, model).rows, earlier=_known(model.request.get("extends", "")))
        with _using:
            while len(_ready) >= KEPT_MODELS or sum(held for _, held in _ready.values()) > KEPT_BYTES:
                del _ready[next(iter(_ready))]
            _ready[id] = predictor, size
        return predictor


def _known(id: str) -> Predictor | None:
    with _using:
        if id not in _ready:
            return None
        _ready[id] = _ready.pop(id)
        return _ready[id][0]
