"""The simulator and fitted models, as UM-Bridge models."""
