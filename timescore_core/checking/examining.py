"""The stage that reads each culture's health, against other labs' cultures or else against its standard."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
import polars as pl

from timescore_core.cell_types.in_compendium import compendium_types, normal_profiles
from timescore_core.cell_types.markers import Evidence
from timescore_core.cell_types.tree import CellTypes
from timescore_core.checking.culture import Culture, Health
from timescore_core.composition.background import NOTABLE, stray_reads
from timescore_core.composition.profiles import UNKNOWN, Profiles
from timescore_core.genes.identifiers import is_human, symbols
from timescore_core.health import sex
from timescore_core.health.dosage import Normal, Windows
from timescore_core.health.genome import Genome
from timescore_core.health.programmes import Baseline, Rise, programmes
from timescore_core.numerics.arrays import Floats
from timescore_core.numerics.threads import one_blas_thread
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.standard.model import Stage, Standard
from timescore_core.studies.pooling import on_genes
from timescore_core.studies.study import Study

_NAIVE, _STEM = "naive_pluripotent", "pluripotent"
_FEW_LABS = "the compendium has too few labs or genes"
_FEW_GENES = "too few genes"


@dataclass(frozen=True, eq=False)
class Healthy:
    """What a compendium knows of normal cultures."""

    rows: dict[str, int]  # of its genes, by symbol
    baselines: dict[str, Baseline | None]
    normal: Normal | None


@one_blas_thread()
def examined(cultures: Sequence[Culture]) -> list[Culture]:
    """Each on its own evidence. Those with the same genes and yardstick are only worked out together."""
    batch = cultures[0].batch
    if not (is_human(batch.study.genes) and is_human(batch.models.profiles.genes)):
        return [replace(culture, health="these are not human genes") for culture in cultures]
    healthy, groups, done = _healthy(batch.models.compendium, batch.evidence.types), defaultdict(list), {}
    for culture in (one for one in cultures if not one.dish.problem):
        groups[_stage(culture), np.isnan(batch.evidence.placed[culture.index]).tobytes()].append(culture)
    for (stage, _), group in groups.items():
        like, samples = batch.models.like, np.array([_without_stray_reads(culture) for culture in group])
        members = _members(like.standard, stage, batch.models.profiles) if like and stage else None
        genomes = _genomes(group, samples, members, healthy.normal)
        for culture, sample, genome in zip(group, samples, genomes, strict=True):
            rises = _rises(culture, sample, members, healthy)
            health = Health(
                rises, genome, _sex(culture, sample, healthy), "standard" if stage else "other labs"
            )
            done[culture.index] = replace(culture, health=health)
    return [done.get(culture.index, culture) for culture in cultures]


@lru_cache(maxsize=2)
def _healthy(compendium: Compendium, types: CellTypes) -> Healthy:
    """Cancer lines teach nothing. Tissues teach only the chromosomes, since a dish is itself a stress."""
    profiles = compendium.require_profiles()
    known, labs = compendium_types(types, profiles), np.array(profiles.labs)
    is_normal = normal_profiles(types, profiles)
    is_culture = is_normal & profiles.is_culture
    evidence, rows = (
        Evidence.of_compendium(profiles, types),
        {s or "": n for n, s in enumerate(symbols(profiles.genes))},
    )

    @cache
    def labels(only_in: tuple[str, ...]) -> list[str]:
        found = [""] * len(labs) if only_in else list(profiles.cell_types)
        for wanted in (types.by_name[name] for name in reversed(only_in)):
            for place in np.flatnonzero(evidence.holds(wanted)):
                if types.is_a(known[profiles.cell_types[place]], types.lineage(wanted)):
                    found[place] = wanted.name
        return found

    baselines = {
        name: Baseline.of(one, rows, profiles.amounts, np.where(is_culture, labels(one.only_in), ""), labs)
        for name, one in programmes().items()
    }
    return Healthy(rows, baselines, compendium.normal_of(is_normal))


def _stage(culture: Culture) -> Stage | None:
    """A standard speaks only for cultures of its own day and type."""
    if not (like := culture.likeness) or not (like.is_its_stage or culture.day is None):
        return None
    shares, identity = like.stage.shares, culture.dish.identity
    is_other_type = shares and identity not in (UNKNOWN, max(shares, key=shares.__getitem__))
    return None if is_other_type and not culture.is_like_its_standard else like.stage


@lru_cache(maxsize=4)
def _members(standard: Standard, stage: Stage, profiles: Profiles) -> Floats:
    """Its cultures x the compendium's genes."""
    sheet = pl.DataFrame({"sample_id": range(len(stage.examples))})
    study = Study(standard.genes, np.expm1(stage.examples.T.astype(np.float64)), sheet, "linear")
    return np.array(
        [profiles.yardstick.amounts(one, "linear")[0] for one in on_genes(study, profiles.genes).values.T]
    )


def _without_stray_reads(culture: Culture) -> Floats:
    sample: Floats = culture.batch.evidence.placed[culture.index]
    if (culture.dish.background or 0) < NOTABLE:
        return sample
    return np.maximum(sample - stray_reads(sample, culture.profiles), 0)


def _shows(culture: Culture, name: str) -> bool:
    if name == _STEM:
        return culture.is_stem_cells
    return any(one.name == name for one in culture.batch.evidence.supported[culture.index])


def _rises(
    culture: Culture, sample: Floats, members: Floats | None, healthy: Healthy
) -> dict[str, Rise | str]:
    dish, found = culture.dish, dict[str, Rise | str]()
    mixture = {} if dish.identity == UNKNOWN else {name: one.fraction for name, one in dish.shares.items()}
    for name, programme in programmes().items():
        kind = next((one for one in programme.only_in if _shows(culture, one)), None)
        if kind or not programme.only_in:
            baseline, shares = healthy.baselines[name], {kind: 1.0} if kind else mixture
            found[name] = (baseline.rise(sample, shares, members) or _FEW_GENES) if baseline else _FEW_LABS
    return found


def _genomes(
    cultures: Sequence[Culture], samples: Floats, members: Floats | None, normal: Normal | None
) -> Sequence[Genome | str]:
    """A standard takes out what is peculiar to its lab, but not a gain that its own cultures have.

    No arm is surer than it is steady among those cultures. Naive stem cells have both their X active.
    """
    if not normal:
        return [_FEW_LABS] * len(cultures)
    arms, least = normal.layout.arms, cultures[0].criteria.max_aneuploid
    one_read = cultures[0].batch.evidence.one_read[[culture.index for culture in cultures]]
    windows = normal.windows(samples if members is None else samples + 0 * members[0], one_read)
    if not windows:
        return [_FEW_GENES] * len(cultures)
    scatter = np.zeros(len(arms))
    if members is not None and (own := normal.windows(members + 0 * samples[0], np.zeros(len(members)))):
        scatter = normal.dosage(own).scatter
        usual = Windows(*(np.median(part, axis=0, keepdims=True) for part in own))
        (logs,), (errors,) = normal.dosage(usual)
        changed = [arm for change in Genome.of(arms, logs, errors, least).changes for arm in change.arms]
        kept = np.where([arm in changed or arm[0] == "X" for arm in arms], np.nan_to_num(logs), 0)
        windows = Windows(windows.logs - usual.logs + kept[normal.layout.window_arms], windows.weights)
    return [
        Genome.of(arms, logs, np.fmax(errors, scatter), least, with_x=not _shows(culture, _NAIVE))
        for culture, logs, errors in zip(cultures, *normal.dosage(windows), strict=True)
    ]


def _sex(culture: Culture, sample: Floats, healthy: Healthy) -> sex.Sex:
    """The compendium may lack XIST and Y genes. Those that it has lose their stray reads."""
    evidence, index = culture.batch.evidence, culture.index
    amounts = {gene: float(evidence.amounts[gene][index]) for gene in sex.GENES}
    for gene in amounts.keys() & healthy.rows.keys():
        row = healthy.rows[gene]
        amounts[gene] -= np.fmax(evidence.placed[index, row] - sample[row], 0)
    return sex.sex_of(amounts, evidence.one_read[index], _shows(culture, _NAIVE))
