"""The command that evolves a network for a table."""

import typer

app = typer.Typer()
