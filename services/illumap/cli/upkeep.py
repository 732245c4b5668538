"""The operator's commands. Each imports what it needs when it runs, so that `--help` is quick."""

import gc
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from illumap.cli.options import Data, settings_of

if TYPE_CHECKING:
    from illumap.context import Context

PRUNED_AT_ONCE = 100  # so that SQLite's other writers get their turns

app = typer.Typer()


@app.command()
def migrate(
    data: Data = None,
    wait: Annotated[bool, typer.Option("--wait", help="Change nothing, but wait until another has done it.")] = False,
) -> None:
    """Create or upgrade the store's tables."""
    from illumap.context import Context
    from illumap.errors import Refusal
    from illumap.store.database import OUTAGES, REVISION, trouble
    from illumap.web import logs

    settings, said = settings_of(data=data, auto_migrate=not wait), None
    log = logs.configure(settings, "migrate")
    while True:
        try:
            Context(settings)
            break
        except (Refusal, *OUTAGES) as error:
            if not wait:
                raise
            if said != (cause := str(error) if isinstance(error, Refusal) else trouble(error)):
                log.warning("Waiting, since %s", said := cause)
        gc.collect()  # closes the failed attempt's connection
        time.sleep(1)
    log.setLevel("INFO")
    log.info("The store has format %s", REVISION)


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")], data: Data = None) -> None:
    """Copy the store, as it is at one moment, to a file. The services may run meanwhile."""
    from illumap.cli import backups

    print(f"{file} has {backups.save(_existing(data), file):,} rows.")


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="From `illumap backup`.")], data: Data = None) -> None:
    """Fill an empty store, SQLite or PostgreSQL, from a backup. Unfinished work carries on."""
    from illumap.cli import backups

    print(f"Restored {backups.load(file, settings_of(data=data, auto_migrate=True)):,} rows.")


@app.command()
def prune(
    older_than: Annotated[float, typer.Option(min=0, metavar="DAYS", help="The age of the simulations to prune.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much it would be.")] = False,
    data: Data = None,
) -> None:
    """Delete the flow fields of old simulations. Their results stay, and each can be simulated again."""
    import sqlalchemy as sa

    from illumap.store.database import now
    from illumap.store.tables import flows, simulations

    store = _existing(data).store
    with store.connect() as connection:
        old = simulations.c.created <= now(connection) - older_than * 86400
        found = connection.execute(sa.select(flows.c.id, sa.func.length(flows.c.arrays)).join(simulations).where(old))
        sizes = dict(found.all())
    ids = [] if dry_run else list(sizes)
    for start in range(0, len(ids), PRUNED_AT_ONCE):
        with store.begin() as connection:
            connection.execute(flows.delete().where(flows.c.id.in_(ids[start : start + PRUNED_AT_ONCE])))
    verb = "Would delete" if dry_run else "Deleted"
    print(f"{verb} the fields of {len(sizes):,} simulations, {sum(sizes.values()) / 2**20:,.1f} MiB.")


def _existing(data: Path | None) -> "Context":
    """The store as it is: a mistyped folder makes no new one, and a backup upgrades nothing."""
    from illumap.context import Context
    from illumap.errors import Refusal

    settings = settings_of(data=data, auto_migrate=False)
    if settings.database_url is None and not any(settings.data.glob("*.sqlite")):
        raise Refusal(f"there is no store in {settings.data}; give --data, or set ILLUMAP_DATABASE_URL")
    return Context(settings)
