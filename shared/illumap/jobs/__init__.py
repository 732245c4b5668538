"""Durable jobs. Only this package knows DBOS."""
