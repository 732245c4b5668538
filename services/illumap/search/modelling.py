"""A study's search, with its models fitted by the surrogate service."""

from illumap.context import Context
from illumap.contracts.definitions import Definition
from illumap.contracts.models import Hyperparameters, ModelOptions
from illumap.errors import Refusal, Unavailable
from illumap.search.loop import Search

PATIENCE_SECONDS = 20


def search_of(context: Context, study_id: str, definition: Definition) -> Search:
    def fit(name: str, samples: int, options: ModelOptions) -> Hyperparameters:
        source = {"study": study_id, "value": name, "samples": samples}
        model = context.surrogate.start_fit(**source, bare=True, **options.model_dump())
        if model.result is None:
            model = context.surrogate.model(model.id, wait=PATIENCE_SECONDS)
        if model.state == "failed":
            raise Refusal(f"the model of {name!r} could not be fitted: {model.reason}", status=409)
        if model.result is None:
            raise Unavailable(f"the model of {name!r} is still {model.state}")
        return model.result.hyperparameters

    return Search(definition, fit)
