"""What a sample's composition says to a reference: whether it belongs there, and which reads are foreign."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from timescore_core.composition.estimate import Composition
from timescore_core.composition.profiles import UNKNOWN
from timescore_core.genes.identifiers import match_genes
from timescore_core.numerics.arrays import Floats, medians, take_rows
from timescore_core.studies.pooling import on_genes
from timescore_core.studies.study import Study
from timescore_core.timing.reference.judge import Judge, may_belong
from timescore_core.timing.reference.model import Normalized, Reference

MIXED_FROM = 0.2  # of the RNA
REMOVED_FROM = 0.1  # a smaller foreign share is within the fit's own error
FOREIGN = "of its RNA is"  # in the reason for a mixture with another lineage, and in no other


@dataclass(frozen=True, eq=False)
class Contents:
    belongs: bool  # its main population is of the reference's lineage, or on the way to it
    mixed: bool = False
    foreign: Floats | None = None  # of each gene's reads, the share that foreign cells give; NaN is unknown
    genes: tuple[str, ...] = ()  # the ids of `foreign`, of any kind
    reason: str | None = None


def known_contents(judge: Judge, composition: Composition) -> list[Contents | None]:
    """None leaves it to the reference: for a poor library, and for what may be a stage that is unknown."""
    profiles, found = composition.profiles, list[Contents | None]()
    is_foreign, samples = ~np.isin(profiles.types, judge.way), composition.samples["identity", "problem"]
    for (identity, problem), belongs, fractions, weights in zip(
        samples.rows(),
        may_belong(composition, judge.way),
        composition.fractions,
        composition.weights,
        strict=True,
    ):
        beyond = np.where(is_foreign, fractions - judge.usual, 0)
        largest, foreign = int(beyond.argmax()), None
        if problem or (belongs and identity == UNKNOWN):
            found.append(None)
        elif not belongs:
            what = "none of the compendium's types" if identity == UNKNOWN else identity
            found.append(Contents(False, reason=f"it is {what}, not {judge.way[0]}"))
        else:
            if beyond[largest] >= REMOVED_FROM:
                own, amounts = weights[weights > 0].astype(np.float32), profiles.amounts[weights > 0]
                theirs = own * (profiles.membership[weights > 0] @ (beyond >= REMOVED_FROM)).astype(
                    np.float32
                )
                foreign = (theirs @ amounts / (own @ amounts + 1e-3)).astype(np.float64)
            reason = f"{fractions[largest]:.0%} {FOREIGN} {profiles.types[largest]}"
            found.append(Contents(True, beyond[largest] >= MIXED_FROM, foreign, profiles.genes, reason))
    return found


def main_population(
    normalized: Normalized, contents: Sequence[Contents | None], reference: Reference
) -> Normalized:
    """The values without the foreign cells' reads. The study, by which quality is judged, stays whole."""
    mixed = {n: known for n, known in enumerate(contents) if known and known.foreign is not None}
    if not mixed:
        return normalized
    study, values, samples = normalized.study, normalized.values.copy(), list(mixed)
    shares, sheet = np.array([known.foreign for known in mixed.values()]).T, study.samples[samples]
    matched = match_genes(Study(mixed[samples[0]].genes, shares, sheet, "log"), reference.genes, signed=True)
    foreign = take_rows(on_genes(matched, reference.genes).values, normalized.genes)
    values[:, samples] = _without(study.values[:, samples], foreign, normalized, reference)
    return replace(normalized, values=values)


def _without(values: Floats, foreign: Floats, normalized: Normalized, reference: Reference) -> Floats:
    """A gene of unknown share is taken to have the median gene's."""
    usual = [
        medians(known).item() if len(known := shares[np.isfinite(shares)]) else 0 for shares in foreign.T
    ]
    own = np.clip(1 - np.where(np.isnan(foreign), usual, foreign), 1e-3, 1)
    scale, units = reference.scale, normalized.study.units
    if units != "log":
        return scale.normalize(values * own, units, normalized.genes)
    logs = scale.normalize(values, units, normalized.genes)
    lowest = np.exp2(np.fmin.reduce(logs, axis=0))
    return np.asarray(np.log2((np.exp2(logs) - lowest) * own / np.median(own, axis=0) + lowest))
