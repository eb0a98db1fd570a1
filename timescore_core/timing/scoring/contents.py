"""What is known of a sample's contents from outside the reference, as a compendium can tell."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from timescore_core.arrays import Floats
from timescore_core.genes.identifiers import match_genes
from timescore_core.study import Study
from timescore_core.timing.reference.model import Normalized, Reference


@dataclass(frozen=True, eq=False)
class Contents:
    belongs: bool  # its main population is of the reference's lineage, or on the way to it
    mixed: bool = False
    foreign: Floats | None = None  # of each gene's reads, the share that foreign cells give; NaN is unknown
    genes: tuple[str, ...] = ()  # the ids of `foreign`, of any kind
    reason: str | None = None


KnownContents: TypeAlias = Mapping[str, Contents] | Callable[[Study], Mapping[str, Contents]]  # by sample id


def main_population(
    normalized: Normalized, contents: Sequence[Contents | None], reference: Reference
) -> Normalized:
    """The values without the foreign cells' reads. The study, by which quality is judged, stays whole."""
    by_genes: dict[int, list[tuple[int, Floats, tuple[str, ...]]]] = {}
    for sample, known in enumerate(contents):
        if known and known.belongs and known.foreign is not None:
            by_genes.setdefault(id(known.genes), []).append((sample, known.foreign, known.genes))
    if not by_genes:
        return normalized
    study, values = normalized.study, normalized.values.copy()
    row = {gene: index for index, gene in enumerate(study.genes)}
    for group in by_genes.values():
        samples, shares, genes = zip(*group, strict=True)
        sheet = pl.DataFrame({"sample_id": list(map(str, samples))})
        matched = match_genes(
            Study(genes[0], np.column_stack(shares), sheet, "log"), study.genes, signed=True
        )
        foreign = np.full((len(study.genes), len(samples)), np.nan)
        foreign[[row[gene] for gene in matched.genes]] = matched.values
        values[:, samples] = _without(study.values[:, samples], foreign, normalized, reference)
    return replace(normalized, values=values)


def _without(values: Floats, foreign: Floats, normalized: Normalized, reference: Reference) -> Floats:
    """A gene of unknown share is taken to have the median gene's."""
    usual = [np.median(known) if len(known := shares[np.isfinite(shares)]) else 0 for shares in foreign.T]
    own = np.clip(1 - np.where(np.isnan(foreign), usual, foreign), 1e-3, 1)
    scale, units = reference.scale, normalized.study.units
    if units != "log":
        return scale.normalize(values * own, units, normalized.genes)
    logs = scale.normalize(values, units, normalized.genes)
    lowest = np.exp2(np.fmin.reduce(logs, axis=0))
    return np.asarray(np.log2((np.exp2(logs) - lowest) * own / np.median(own, axis=0) + lowest))
