"""How far a programme's genes lie above what is usual for such cells.

The rise is their mean log above the usual level, and the score is the rise in SDs. The usual level comes from
a model with two random effects, the cell type and the lab, so a type that few labs have is judged loosely.
"""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from timescore_core.errors import TimescoreError, suggestion
from timescore_core.health.dosage import FLOOR
from timescore_core.numerics.arrays import Floats, Indices
from timescore_core.studies.study import plain_spelling

MIN_GENES = 5
MIN_FREEDOM = 4  # labs beyond each type's first, from which their SD is known
BETWEEN_BATCHES = 0.5  # of the SD between labs: a standard's cultures seldom show all that a new batch may do


@dataclass(frozen=True)
class Programme:
    name: str
    kind: str  # stress or germ_layers
    label: str
    genes: tuple[str, ...]
    citation: str
    only_in: tuple[str, ...] = ()


@cache
def programmes() -> dict[str, Programme]:
    kinds = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {
        name: Programme(
            name,
            kind,
            one["label"],
            tuple(one["genes"].split()),
            one["citation"],
            tuple(one.get("only_in", ())),
        )
        for kind, each in kinds.items()
        for name, one in each.items()
    }


def stress_named(typed: str) -> str:
    """By its name, or as `reasons` words it."""
    known = [name for name, one in programmes().items() if one.kind == "stress"]
    if (name := plain_spelling(typed.replace("-", " ")).removesuffix("_response")) not in known:
        raise TimescoreError(f"There is no stress programme '{typed}'. {suggestion(name, known)}")
    return name


class Rise(NamedTuple):
    fold: float
    score: float
    sd: float  # natural logs
    genes: str  # the three that rose most


@dataclass(frozen=True, eq=False)
class Baseline:
    """Of one programme. Its last type stands for any that no lab has."""

    rows: Indices  # of its genes, among the compendium's
    symbols: tuple[str, ...]
    types: tuple[str, ...]
    levels: Floats  # types x genes
    doubt: Floats  # each type's variance about its level, as a multiple of that between labs
    scatter: Floats  # genes x genes: the covariance between labs

    @classmethod
    def of(
        cls,
        programme: Programme,
        rows: Mapping[str, int],
        amounts: NDArray[np.float32],
        types: NDArray[np.str_],
        labs: NDArray[np.str_],
    ) -> Self | None:
        """From profiles x genes, where a type of "" leaves a profile out. Each lab of a type counts once."""
        symbols = tuple(gene for gene in programme.genes if gene in rows)
        places, names = np.array([rows[gene] for gene in symbols], np.intp), sorted(set(types) - {""})
        counts = np.array([len(set(labs[types == name])) for name in names])
        if len(symbols) < MIN_GENES or (freedom := (counts - 1).sum()) < MIN_FREEDOM:
            return None
        logs, member = np.log(amounts[:, places].astype(np.float64) + FLOOR), np.equal.outer(names, types)
        weights = member / (np.equal.outer(types, types) & np.equal.outer(labs, labs)).sum(axis=0)
        means = weights @ logs / counts[:, None]
        departures = logs - member.T @ means
        scatter = (departures.T * ((counts > 1) @ weights)) @ departures / freedom
        between_types = max(means.mean(axis=1).var() / max(scatter.mean(), 1e-9), 1)
        doubt = 1 / (np.append(counts, 0) + 1 / between_types)
        trust, overall = 1 - doubt / between_types, means.mean(axis=0)
        levels = overall + trust[:, None] * (np.vstack([means, overall]) - overall)
        return cls(places, symbols, tuple(names), np.exp(levels), doubt, scatter)

    def rise(self, sample: Floats, shares: Mapping[str, float], members: Floats | None = None) -> Rise | None:
        """Against the mixture of those types; or against a standard's cultures, as members x genes."""
        logs = np.log(sample[self.rows] + FLOOR)
        if members is None:
            known = [shares.get(name, 0) for name in self.types]
            weights = np.array([*known, max(1 - sum(known), 0)])
            rises, scale = logs - np.log(weights @ self.levels), 1 + weights @ self.doubt
        else:
            own = np.log(members[:, self.rows] + FLOOR)
            rises, scale = logs - own.mean(axis=0), BETWEEN_BATCHES**2
        if (count := np.count_nonzero(has := np.isfinite(rises))) < MIN_GENES:
            return None
        variance = scale * (has @ self.scatter @ has) / count**2
        if members is not None:
            variance += own[:, has].mean(axis=1).var(ddof=1) * (1 + 1 / len(own))
        rise, sd = float(rises[has].sum() / count), math.sqrt(max(variance, 1e-4))
        return Rise(math.exp(rise), rise / sd, sd, _highest(rises, self.symbols))


def _highest(rises: Floats, symbols: Sequence[str]) -> str:
    return ", ".join(symbols[gene] for gene in (-rises).argsort(kind="stable")[:3].tolist())
