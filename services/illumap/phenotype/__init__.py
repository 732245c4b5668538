"""The phenotype service: sampling networks, driving them through the maze, and training them."""
