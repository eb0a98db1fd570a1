"""From an averaged atlas to the profiles that a sample is fitted with."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from timescore_core.composition.amounts import Yardstick
from timescore_core.composition.atlas import Atlas, to_one_depth
from timescore_core.composition.own_genes import OwnGenes
from timescore_core.composition.profiles import Profiles
from timescore_core.composition.settings import DEFAULTS, TYPICAL
from timescore_core.numerics.arrays import Floats, Indices, Mask, Singles

MARKERS = 3000
PLURIPOTENCY_GENES = 100
MIN_ENRICHMENT = 3  # of a pluripotency gene, over its level in most other profiles
LEAST_SPREAD = 0.3  # natural logs
USUAL_SPREAD = 0.45  # taken where one lab's atlas cannot tell


def build_profiles(atlas: Atlas, precursors: Mapping[str, str]) -> Profiles:
    """Uncalibrated."""
    yardstick = Yardstick.of(atlas.amounts, atlas.lengths)
    amounts = to_one_depth(np.column_stack([yardstick.amounts(one, "linear")[0] for one in atlas.amounts.T]))
    yardstick = replace(yardstick, levels=Yardstick.of(amounts, atlas.lengths).levels)
    labs, types, stages = (tuple(column) for column in atlas.labels)
    measured = np.isfinite(amounts).mean(axis=1) >= 0.5
    filled = np.ascontiguousarray(_filled(amounts).T, dtype=np.float32)
    empty, flat = np.empty(0, np.intp), np.where(measured, USUAL_SPREAD, np.inf)
    unchosen = flat, empty, OwnGenes(empty, flat, flat), empty
    draft = Profiles(
        atlas.genes, filled, types, labs, stages, precursors, yardstick, *unchosen, DEFAULTS, TYPICAL
    )
    is_final = ~np.isin(types, draft.transient)
    draft = replace(
        draft, pluripotency_genes=_pluripotency_genes(filled[draft.is_stem], filled[is_final], measured)
    )
    return with_genes_chosen(draft, np.ones(len(types), bool))


def with_genes_chosen(profiles: Profiles, kept: Mask) -> Profiles:
    """Those profiles alone, with the markers and weights that they would have given."""
    types, labs, stages = (
        np.array(labels)[kept] for labels in (profiles.cell_types, profiles.labs, profiles.stages)
    )
    amounts = profiles.amounts[kept]
    logs = np.log(amounts + np.float32(profiles.settings.floor))
    spread = np.where(np.isfinite(profiles.spread), _spread_between_labs(logs, types, labs), np.inf)
    by_type = np.array([logs[types == name].mean(axis=0) for name in np.unique(types)])
    telling = by_type.std(axis=0) / spread
    markers = np.argsort(-telling, kind="stable")[: min(MARKERS, np.count_nonzero(telling))]
    return replace(
        profiles,
        amounts=amounts,
        cell_types=tuple(types.tolist()),
        labs=tuple(labs.tolist()),
        stages=tuple(stages.tolist()),
        spread=spread,
        markers=np.sort(markers),
        own=OwnGenes.of(logs, types, labs, np.isfinite(spread)),
    )


def _filled(amounts: Floats) -> Floats:
    """A gene that a study lacks is taken from the profiles that are most like that study's."""
    has = np.isfinite(amounts)
    if has.all():
        return amounts
    logs = np.log(np.nan_to_num(amounts) + 3)
    common = has.mean(axis=1) >= np.quantile(has.mean(axis=1), 0.75)
    centred = np.where(
        has, logs - (logs * has).sum(axis=1, keepdims=True) / has.sum(axis=1, keepdims=True).clip(1), 0
    )
    likeness = np.exp(10 * np.nan_to_num(np.corrcoef(_most_variable(centred[common].T))))
    return np.where(
        has, amounts, np.maximum(np.exp((logs * has) @ likeness / np.maximum(has @ likeness, 1e-30)) - 3, 0)
    )


def _most_variable(logs: Singles | Floats) -> Floats:
    return np.asarray(logs[:, np.argsort(-logs.var(axis=0))[:2000]], dtype=np.float64)


def _spread_between_labs(logs: Singles, types: NDArray[np.str_], labs: NDArray[np.str_]) -> Floats:
    """From each profile and its nearest of that type in another lab. The furthest pairs differ in stage."""
    variable = _most_variable(logs)
    squares = (variable**2).sum(axis=1)
    distances = squares + squares[:, None] - 2 * variable @ variable.T
    distances[np.equal.outer(labs, labs) | np.not_equal.outer(types, types)] = np.inf
    nearest = distances.min(axis=1)
    if np.isfinite(nearest).sum() < 6:
        return np.full(logs.shape[1], USUAL_SPREAD)
    paired = nearest <= np.quantile(nearest[np.isfinite(nearest)], 0.75)
    differences = logs[paired] - logs[distances.argmin(axis=1)[paired]]
    return np.asarray(np.hypot(np.sqrt((differences**2).mean(axis=0, dtype=np.float64) / 2), LEAST_SPREAD))


def _pluripotency_genes(stem: Singles, differentiated: Singles, usable: Mask) -> Indices:
    """High in nearly every lab's stem cells, and off in nearly all differentiated ones."""
    if not len(stem) or not len(differentiated):
        return np.empty(0, np.intp)
    high = np.quantile(stem, 0.25, axis=0)
    candidates = np.flatnonzero(usable & (high > 5))
    others = np.quantile(differentiated[:, candidates], 0.85, axis=0)
    enrichment = high[candidates] / (others + 2 * DEFAULTS.marker_floor)
    best = np.argsort(-enrichment, kind="stable")[:PLURIPOTENCY_GENES]
    return candidates[best[enrichment[best] >= MIN_ENRICHMENT]]
