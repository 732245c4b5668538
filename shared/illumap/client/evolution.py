"""Evolving networks for a table."""

from illumap.client.transport import Transport


class EvolutionCalls:
    _http: Transport
