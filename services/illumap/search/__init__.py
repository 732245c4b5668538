"""Studies: strategies, archives, problems, ask and tell."""
