"""Features whose packages the base install lacks."""

from importlib.util import find_spec

from illumap.errors import Refusal


def require(extra: str, *packages: str) -> None:
    """Imports none of them."""
    for package in packages:
        if find_spec(package) is None:
            raise Refusal(
                f'this needs {package}, which is not installed; in the checkout, run: pip install ".[{extra}]"'
            )
