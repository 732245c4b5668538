"""Evolving networks for a table."""

from illumap.contracts.base import Request


class Evolution(Request):
    """What the problem `evolve` searches."""
