"""A checked batch as MultiQC's custom content: files named `*_mqc.json`, which it finds by itself."""

import json
import zlib
from html import escape
from typing import Any

import polars as pl

from timescore_core.checking.checked import Checked
from timescore_core.checking.findings import all_measurements
from timescore_core.report.palette import drawn_shares

_HEADERS: dict[str, dict[str, Any]] = {
    # MultiQC colours `pass`, `warn` and `fail` by itself.
    "Verdict": {"cond_formatting_rules": {"warn": [{"s_eq": "review"}]}},
    "Identity": {"description": "The main cell type"},
    "Purity": {"description": "Its share of the RNA", "min": 0, "max": 100, "suffix": "%", "scale": "RdYlGn"},
}


def custom_content(checked: Checked, batch: str) -> dict[str, bytes]:
    """By the files' names. The ids follow the results, or the last report that MultiQC read would win."""
    table, rows = checked.table, checked.table.rows(named=True)
    brief = table.select("sample_id", Verdict="verdict", Identity="identity", Purity=pl.col("purity") * 100)
    whole = brief.with_columns(
        *(
            pl.Series(m.heading, [m.cell(row)[0] or None for row in rows])
            for m in all_measurements().values()
            if m.cell
        ),
        table["reasons"].alias("Reasons"),
        table["not_checked"].alias("Not checked"),
    )
    parts = {
        "stats": {"plot_type": "generalstats"} | _table(brief),
        "verdicts": _section("Can I use it?", "table") | _table(whole),
    }
    if checked.contents:
        shares, colours = drawn_shares(checked.composition, checked.types)
        axis = {"ylab": "Share of the RNA", "cpswitch": False, "tt_decimals": 3}
        parts["composition"] = _section("What is in the dish?", "bargraph", **axis) | {
            "categories": {escape(name): {"color": colour} for name, colour in colours.items()},
            "data": _rows(shares.pivot("cell_type", index="sample_id", values="fraction")),
        }
    if paragraphs := "".join(f"<p>{escape(text)}</p>" for text in checked.comparison):
        parts["conditions"] = _section("Which condition is better?", "html") | {"data": paragraphs}
    own, files = zlib.crc32(json.dumps([batch, parts]).encode()), {}
    for name, part in parts.items():
        part["id"] = f"timescore_{name}_{own:08x}"
        if "pconfig" in part:
            part["pconfig"] |= {"id": f"{part['id']}_plot", "title": f"Timescore: {name}"}
            part["description"] = escape(batch)
        else:  # which names its columns
            part["namespace"] = f"Timescore: {escape(batch)} ({own:08x})"
        files[f"timescore_{name}_mqc.json"] = json.dumps(part, indent=1).encode()
    return files


def _section(title: str, kind: str, **settings: Any) -> dict[str, Any]:
    parent = {"parent_id": "timescore", "parent_name": "Timescore"}
    return parent | {"section_name": title, "plot_type": kind, "pconfig": settings}


def _table(cultures: pl.DataFrame) -> dict[str, Any]:
    filled = cultures.select(column for column in cultures.iter_columns() if column.count())
    headers = {name: {"title": name} | _HEADERS.get(name, {}) for name in filled.columns[1:]}
    return {"headers": headers, "data": _rows(filled)}


def _rows(table: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """By the first column. MultiQC puts text into its page as it is, so that is escaped here."""
    return {
        escape(name): {
            escape(column): escape(value) if isinstance(value, str) else value
            for column, value in zip(table.columns[1:], values, strict=True)
            if value is not None
        }
        for name, *values in table.rows()
    }
