"""The one exception that is the caller's to fix. Over HTTP it travels as a problem document."""


class Refusal(Exception):
    """A request that can't be met. `detail` names the cause and the remedy."""

    def __init__(self, detail: str, *, field: str | None = None, status: int = 422) -> None:
        super().__init__(f"{field}: {detail}" if field else detail)
        self.detail = detail
        self.field = field
        self.status = status
