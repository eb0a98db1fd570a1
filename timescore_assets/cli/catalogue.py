"""`timescore catalogue`."""

import textwrap
from typing import Annotated

import typer

from timescore_assets.catalogue.cache import built
from timescore_assets.catalogue.entries import entries
from timescore_core.errors import TimescoreError, suggestion


def catalogue(
    names: Annotated[
        list[str] | None, typer.Argument(help="Build these now, for use offline.", metavar="NAME")
    ] = None,
) -> None:
    """List the ready references and compendia, and build the named ones."""
    from timescore_assets.catalogue.listing import describe

    wanted = [name.casefold() for name in names or ()]
    if unknown := [name for name in wanted if name not in entries()]:
        raise TimescoreError(f"The catalogue has no '{unknown[0]}'. {suggestion(unknown[0], entries())}")
    for name in wanted:
        built(entries()[name])
    for entry in (entries()[name] for name in wanted or entries()):
        print(f"{entry.name} ({entry.kind})")
        for label, text in describe(entry).items():
            print(textwrap.fill(text, 110, initial_indent=f"  {label:<9}", subsequent_indent=" " * 11))
