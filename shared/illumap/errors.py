"""The errors that callers meet. Over HTTP they travel as problem documents."""

from pydantic import ValidationError

PLAINER = {
    "finite_number": "NaN and infinity are not allowed; give a finite number",
    "extra_forbidden": "there is no such field; check its spelling",
    "missing": "this is required but missing",
    "model_type": "give an object with named fields",
}


class Refusal(Exception):
    """A request that can't be met. `detail` names the cause and the remedy."""

    def __init__(self, detail: str, *, field: str | None = None, status: int = 422) -> None:
        super().__init__(f"{field}: {detail}" if field else detail)
        self.detail = detail
        self.field = field
        self.status = status


class Unavailable(Exception):
    """A service can't answer now. The same call may work later."""


def explain(invalid: ValidationError) -> list[tuple[str, str]]:
    """The field and the fault of each error."""
    return [
        (".".join(map(str, e["loc"]))[:200], PLAINER.get(e["type"], e["msg"].removeprefix("Value error, ")))
        for e in invalid.errors(include_url=False, include_input=False)
    ]


def refusal_of(invalid: ValidationError, *, within: str | None = None) -> Refusal:
    """The first few errors as one refusal."""
    faults = "; ".join(f"{field}: {fault}" if field else fault for field, fault in explain(invalid)[:3])
    return Refusal(faults, field=within)
