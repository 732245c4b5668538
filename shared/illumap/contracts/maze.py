"""The ring maze."""

from illumap.contracts.base import Request


class Maze(Request):
    """What the problem `maze` searches."""
