"""The `open` preset: from a site in metres to the solver's grids, and from its snapshots to results."""
