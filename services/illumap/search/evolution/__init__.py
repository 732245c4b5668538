"""The problem `evolve`: dCGPANN networks for a table, which the phenotype service trains."""
