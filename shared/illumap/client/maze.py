"""The ring maze."""

from illumap.client.transport import Transport


class MazeCalls:
    _http: Transport
