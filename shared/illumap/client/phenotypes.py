"""Probes and phenotypes."""

from illumap.client.transport import Transport


class PhenotypeCalls:
    _http: Transport
