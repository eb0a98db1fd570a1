"""Sample fields taken from the names, and samples grouped by a field."""

import re

import numpy as np
import polars as pl

from timescore_core.arrays import Indices
from timescore_core.errors import TimescoreError, listing


def fields_from_names(samples: pl.DataFrame, pattern: str) -> tuple[pl.DataFrame, list[str]]:
    """The samples with a column for each named group. GEO's samples may match by their titles."""
    expression = re.compile(pattern)
    names = samples["sample_id"].to_list()
    titles = samples["title"].fill_null("") if "title" in samples.columns else names
    # R puts an X before a name that starts with a digit.
    spellings = ([re.sub(r"^X(?=\d)", "", name) for name in names], names, titles)
    if not all(re.match(r"X\d", name) for name in names):
        spellings = (names, *spellings[::2])
    found = max(
        ([expression.search(name) for name in some] for some in spellings), key=lambda m: sum(map(bool, m))
    )
    if not any(found):
        raise TimescoreError(f"The pattern {pattern} matches no sample's name: {listing(names, 4)}.")
    fields = [
        pl.Series(group, [match[group] if match else None for match in found], dtype=pl.String)
        for group in expression.groupindex
    ]
    unmatched = [name for name, match in zip(names, found, strict=True) if not match]
    notes = (
        [f"The pattern does not match {len(unmatched)} samples: {listing(unmatched)}."] if unmatched else []
    )
    replaced = {field.name.casefold() for field in fields}
    return samples[[name for name in samples.columns if name.casefold() not in replaced]].hstack(
        fields
    ), notes


def group_samples(samples: pl.DataFrame, column: str) -> tuple[Indices, pl.DataFrame, str]:
    """Each sample's group (-1 for none), the groups with the fields that their members share, and a note."""
    labels = samples[column]
    names = labels.drop_nulls().unique(maintain_order=True)
    if names.is_empty():
        raise TimescoreError(f"Column '{column}' is empty, so nothing can be summed by it.")
    members = labels.replace_strict(names, range(len(names)), default=-1).to_numpy().astype(np.intp)
    numbers, firsts = np.unique(members, return_index=True)
    firsts = firsts[numbers >= 0]
    inside = np.flatnonzero(members >= 0)
    shared = [
        field.gather(firsts)
        for field in samples
        if field.name != "sample_id" and field.gather(inside).equals(field.gather(firsts[members[inside]]))
    ]
    note = f"{len(inside):,} cells or runs were summed by '{column}' into {len(names):,} samples."
    if len(inside) < len(members):
        note += f" {len(members) - len(inside):,} with no value there were dropped."
    return members, pl.DataFrame([names.alias("sample_id"), *shared]), note
