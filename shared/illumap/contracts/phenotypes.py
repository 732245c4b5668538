"""Requests and replies for probes and phenotypes."""

from pydantic import Field

from illumap.contracts.base import Reply, Request
from illumap.contracts.networks import Matrix, Network

MAX_NETWORKS = 100_000


class Sampling(Request):
    networks: list[Network] = Field(min_length=1, max_length=MAX_NETWORKS, fail_fast=True)
    inputs: Matrix


class Phenotypes(Reply):
    phenotypes: list[list[float]] = Field(description="For each network, its outputs, probe by probe.")
