"""What each command prints of its function's result, and its exit code."""

import json as json_format
import sys
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import polars as pl

from timescore_assets.library.keywords import Flag
from timescore_assets.project.names import one_line
from timescore_core.errors import listing, naming
from timescore_core.files.storage import to_tsv

Json = Annotated[bool, Flag("As JSON.", None, bool)]


def table(call: partial[Any]) -> Any:
    return call(out=call.keywords["out"] or _print_table)


def model(call: Callable[..., Any], *, out: Annotated[Path, Flag("The folder to write.", "DIR")]) -> None:
    call(out=out)


def check(
    call: partial[Any],
    *,
    strict: Annotated[bool, Flag("Exit with 3 unless every culture passes.", None, bool)] = False,
    json: Json = False,
) -> None:
    """A person at a terminal gets the main columns. A pipe or a file gets them all."""
    if json:
        _print(f"{(checked := call()).to_json()}\n".encode())
    elif call.keywords["out"] is None and sys.stdout.isatty():
        checked = call(out=lambda found: print(*verdict_lines(found), sep="\n"))
    else:
        checked = table(call)
    if strict and checked.counts["pass"] < checked.table.height:
        sys.exit(3)


def verdict_lines(verdicts: pl.DataFrame) -> list[str]:
    from timescore_core.checking.checked import main_columns

    brief = main_columns(verdicts)
    rows = [brief.columns, *([*map(one_line, row)] for row in brief.cast(pl.String).fill_null("").rows())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        "For every column, add --out FILE.",
    ]


def inspect(call: Callable[[], dict[str, Any]], *, json: Json = False) -> None:
    summary = call()
    if json:
        print(json_format.dumps(summary, indent=1))
        return
    notes = summary.pop("notes")
    for key, value in summary.items():
        shown = listing(value, 12) if isinstance(value, list) else value
        print(f"{key:<15}{shown if isinstance(shown, str) else format(shown, ',.15g')}")
    print("", *notes, sep="\n")


def catalogue(
    call: Callable[..., dict[str, dict[str, str]]],
    names: Annotated[
        list[str] | None, Flag("Build these now, for use offline.", "NAME...", list[str])
    ] = None,
) -> None:
    for name, described in call(*names or ()).items():
        print(f"{name} ({described.pop('kind')})")
        for label, text in described.items():
            print(textwrap.fill(text, 110, initial_indent=f"  {label:<9}", subsequent_indent=" " * 11))


def types(call: partial[pl.DataFrame]) -> None:
    """All that is known of a type that was named, and less of each in the whole list."""
    found = call() if call.keywords["name"] else call().select("name", "names", "kind_of", "on", "evidence")
    for row in found.iter_rows(named=True):
        print(one_line(row.pop("name")))
        for label, text in row.items():
            first, rest = f"  {label.replace('_', ' '):<13}", " " * 15
            if text:
                print(textwrap.fill(one_line(text), 110, initial_indent=first, subsequent_indent=rest))


def run(call: Callable[[], pl.DataFrame]) -> None:
    states, is_unfinished = call(), pl.col("state").is_in(["failed", "stale"])
    _print_states(states.filter(~is_unfinished), states.is_empty())
    if states.filter(is_unfinished).height:
        sys.exit(1)


def status(call: Callable[[], pl.DataFrame], *, json: Json = False) -> None:
    states = call()
    print(json_format.dumps(states.to_dicts(), indent=1)) if json else _print_states(
        states, states.is_empty()
    )


def clean(call: partial[dict[Path, int]]) -> None:
    sizes, is_dry = call(), call.keywords["dry_run"]
    total = f"{len(sizes):,} stored items, {sum(sizes.values()) / 1e6:,.1f} MB."
    print(*(sizes if is_dry else ()), f"{'Would remove' if is_dry else 'Removed'} {total}", sep="\n")


def _print_states(states: pl.DataFrame, is_empty: bool) -> None:
    if is_empty:
        print("The project has no data sets. Put some in data/, or use 'timescore add'.")
    width = max(map(len, states["name"]), default=0)
    for kind, name, state, detail, warnings in states.rows():
        print(f"{kind:<10}  {name:<{width}}  {state:<7}  {one_line(detail)}")
        for warning in warnings:
            print(f"{'':<{width + 21}}  Warning: {one_line(warning)}")


def _print_table(found: pl.DataFrame) -> None:
    _print(to_tsv(found))


def _print(content: bytes) -> None:
    with naming("standard output"):
        try:
            sys.stdout.buffer.write(content)
            sys.stdout.flush()
        except OSError:
            sys.stdout.close()  # or Python would try again as it exits
            raise
