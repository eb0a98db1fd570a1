"""What conditions are compared on: one number for each culture, and which way is worse."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from timescore_core.batches.means import with_measures
from timescore_core.batches.measures import MEASURES
from timescore_core.cell_types.in_compendium import compendium_types
from timescore_core.cell_types.markers import Evidence
from timescore_core.cell_types.tree import CellType, CellTypes
from timescore_core.checking.checked import Checked
from timescore_core.checking.findings import percent
from timescore_core.composition.amounts import MEAN_AMOUNT
from timescore_core.composition.intervals import angle
from timescore_core.composition.profiles import UNKNOWN
from timescore_core.numerics.arrays import Floats, Indices
from timescore_core.studies.pooling import per_million
from timescore_core.studies.study import Study

Scale: TypeAlias = Literal["share", "ratio", "plain"]

LEAST_SHARE, LEAST_FOLD = MEASURES["purity"].least, 1.5  # differences that are worth telling
FLOOR = 5.0  # per million, added before logs, so that genes which are off in both conditions are alike
TRACE = 0.01  # the same for a type's own genes, as a share of their level in that type
OWN_GENES = 30
_PROMINENCE = {"on": 2, "off": 1}  # of the target's markers, by their roles


@dataclass(frozen=True, eq=False)
class Quantity:
    kind: str  # markers, gene, cell_type, own_genes, or a key of `MEASURES`
    name: str
    values: Floats  # of each culture in the study; NaN leaves it out
    scale: Scale
    least: float  # difference that is worth telling
    bad: int = 0  # the direction that is worse, or 0 if neither is
    worded: Callable[[float], str] = lambda amount: f"{amount:,.0f}"
    prominence: int = 0  # in a sentence, before its size
    tissue: str | None = None  # the compendium's type that it rises with
    floor: float = FLOOR

    def steadied(self, values: Floats) -> Floats:
        """On a scale where replicates vary about as much at any level."""
        if self.scale == "share":
            return angle(values)
        return np.log(values + self.floor) if self.scale == "ratio" else values

    def restored(self, steadied: float) -> float:
        if self.scale == "share":
            return float(np.sin(steadied) ** 2)
        return max(float(np.exp(steadied)) - self.floor, 0) if self.scale == "ratio" else steadied

    def change(self, gap: float, middle: float) -> float:
        """A gap on the steadied scale, as a ratio of amounts or a difference of anything else."""
        if self.scale == "share":
            half = min(abs(gap) / 2, np.pi / 4)  # the two shares lie this far to each side, within 0 to 1
            return float(
                np.sign(gap) * np.sin(2 * half) * np.sin(2 * np.clip(middle, half, np.pi / 2 - half))
            )
        return float(np.exp(np.clip(gap, -20, 20))) if self.scale == "ratio" else gap

    @property
    def least_gap(self) -> float:
        return float(np.log(self.least) if self.scale == "ratio" else self.steadied(np.array(self.least)))

    def varies(self, cultures: Indices) -> bool:
        """Whether any two of them lie `least` apart."""
        steadied = self.steadied(self.values[cultures])
        low, high = np.fmin.reduce(steadied), np.fmax.reduce(steadied)
        return self.change(high - low, (low + high) / 2) >= self.least


@dataclass(frozen=True, eq=False)
class Measured:
    """The cultures of a study, whatever their conditions. Arrays are in the study's order."""

    checked: Checked
    study: Study

    @cached_property
    def table(self) -> pl.DataFrame:
        return self.study.samples.select("sample_id").join(
            self.checked.table, "sample_id", maintain_order="left"
        )

    @cached_property
    def shares(self) -> pl.DataFrame:
        wide = self.checked.composition.pivot("cell_type", index="sample_id", values="fraction")
        return self.table.select("sample_id").join(wide, "sample_id", maintain_order="left")

    @property
    def stem_cells(self) -> str | None:
        return self.checked.contents.profiles.pluripotent if self.checked.contents else None

    @cached_property
    def evidence(self) -> Evidence | None:
        checked = self.checked
        return Evidence.of(self.study, checked.models.profiles, checked.types) if checked.contents else None

    @cached_property
    def per_million(self) -> Floats:
        return per_million(self.study)

    def quantities(self, cultures: Indices, baseline: Indices) -> list[Quantity]:
        """The baseline's cultures tell what is aimed at, if no target is named."""
        rows, own = self.table[cultures], self.table[baseline]
        named = (side["identity"].filter(side["identity"] != UNKNOWN) for side in (own, rows))
        target = commonest(own["target"])
        aim = commonest(own["expected"]) if target else next(filter(None, map(commonest, named)), None)
        # The compendium spreads cells that it knows too little of over its types, and then gives no purity.
        has_shares = aim is not None and rows["purity"].count() > 0
        found = [*self._measures(aim if has_shares else None, commonest(own["reference"]))]
        if self.evidence:
            types, profiles = self.checked.types, self.checked.models.profiles
            known = compendium_types(types, profiles)
            meant = types.by_name.get(target or "") or known.get(aim or "")
            foreign = [
                name
                for name, one in known.items()
                if _is_off_target(types, one, meant) and not (aim and name in profiles.way_to(aim))
            ]
            found = [*_markers(self.evidence, meant, known, cultures), *found]
            found += self._shares(aim, foreign, cultures) if has_shares else ()
            found += self._own_genes(aim, foreign, cultures)
        return [one for one in found if np.isfinite(one.values[cultures]).any()]

    def _measures(self, aim: str | None, reference: str | None) -> Iterator[Quantity]:
        """Those of the control charts. A lead over day 0 is a date, which needs no recorded day."""
        is_dated_alike = pl.col("reference") == pl.lit(reference, pl.String)
        table = self.table.with_columns(
            aim=pl.lit(aim, pl.String), observed_time=pl.when(is_dated_alike).then(0)
        )
        values = with_measures(table, self.checked.composition)
        date = replace(MEASURES["lead"], noun="date", worded=lambda day: f"day {day:.1f}")
        for key, measure in (MEASURES | {"lead": date}).items():
            yield Quantity(
                "date" if measure is date else key,
                measure.noun,
                values[key].cast(pl.Float64).to_numpy(),
                "share" if measure.most == 1 else "plain",
                measure.least,
                sum(measure.bad),
                measure.worded,
                tissue={"purity": aim, "pluripotent": self.stem_cells}.get(key),
            )

    def _shares(self, aim: str | None, foreign: list[str], cultures: Indices) -> Iterator[Quantity]:
        """An earlier stage is a matter of pace, and is not held against a condition."""
        profiles = self.checked.models.profiles
        for name in profiles.types:
            shares, label = self.shares[name].to_numpy(), f"{name.replace('_', ' ')} cells"
            if name not in (aim, profiles.pluripotent) and shares[cultures].max() >= LEAST_SHARE:
                yield Quantity(
                    "cell_type", label, shares, "share", LEAST_SHARE, name in foreign, percent, tissue=name
                )

    def _own_genes(self, aim: str | None, foreign: list[str], cultures: Indices) -> Iterator[Quantity]:
        """A composition must allow for how labs differ. Within one experiment, far less of a type shows.

        Each profile has some genes that are highest in it, against the target's and the lowest of these
        cultures. Their median ratio to the profile is a rough share, and a type's is its profiles' highest.
        """
        assert self.evidence
        profiles, amounts = self.checked.models.profiles, self.evidence.placed[cultures].T
        types = np.array(profiles.cell_types)
        levels, floor = profiles.amounts, FLOOR * MEAN_AMOUNT * len(profiles.genes) / 1e6
        usual = np.median(levels[types == aim], axis=0) if aim else 0
        lowest = np.maximum(amounts.min(axis=1), usual) + floor
        for name in foreign:
            own = levels[types == name]
            genes = np.argpartition(-np.nan_to_num(own / lowest), OWN_GENES, axis=1)[:, :OWN_GENES]
            shares = np.full(self.table.height, np.nan)
            ratios = amounts[genes] / (np.take_along_axis(own, genes, 1)[..., None] + floor)
            shares[cultures] = np.median(ratios, axis=1).max(axis=0)
            label = f"{name.replace('_', ' ')}-like genes"
            one = Quantity("own_genes", label, shares, "ratio", LEAST_FOLD, 1, tissue=name, floor=TRACE)
            if one.varies(cultures):
                yield one


def commonest(names: pl.Series) -> str | None:
    modes = names.drop_nulls().mode().sort()
    return modes[0] if len(modes) else None


def must_be_on(cell_type: CellType) -> list[str]:
    return [marker.gene for marker in cell_type.markers if marker.role == "on"]


def _level(evidence: Evidence, genes: list[str]) -> Floats:
    """The geometric mean of those that the table has."""
    amounts = np.array([evidence.amounts[gene] for gene in genes])
    with np.errstate(invalid="ignore"):
        logs = np.nansum(np.log(amounts + FLOOR), axis=0) / np.isfinite(amounts).sum(axis=0)
    return np.asarray(np.exp(logs) - FLOOR)


def _markers(
    evidence: Evidence, meant: CellType | None, known: dict[str, CellType], cultures: Indices
) -> Iterator[Quantity]:
    """Of the target, and of each type that some of these cultures show. No one gene ranks a condition."""
    types, tissues = evidence.types, {one.name: name for name, one in known.items()}
    own = types.broader(meant) if meant else []
    wanted = {gene for one in own for gene in must_be_on(one)}
    shown = {one.name for index in cultures for one in evidence.supported[index]}
    genes = {
        m.gene: _PROMINENCE.get(m.role, 0) * (one is meant) for one in reversed(own) for m in one.markers
    }
    for one in (*own, *(one for one in types if one.name in shown and one not in own)):
        telling = [gene for gene in must_be_on(one) if one in own or gene not in wanted]
        if len(telling) > 1:
            genes = dict.fromkeys(telling, 0) | genes
            yield Quantity(
                "markers",
                f"{one.label} markers",
                _level(evidence, telling),
                "ratio",
                LEAST_FOLD,
                -1 if one in own else _is_off_target(types, one, meant),
                prominence=3 * (one is meant),
                tissue=next(
                    (tissues[kind.name] for kind in types.broader(one) if kind.name in tissues), None
                ),
            )
    for gene, prominence in sorted(genes.items()):
        yield Quantity("gene", gene, evidence.amounts[gene], "ratio", LEAST_FOLD, prominence=prominence)


def _is_off_target(types: CellTypes, one: CellType, meant: CellType | None) -> bool:
    """Neither the target's kind, nor a kind of it, nor a stage on the way to it."""
    if not meant or types.is_a(one, meant) or types.is_a(meant, one):
        return False
    stages = (stage for broader in types.broader(meant) for stage in types.earlier(broader))
    return not any(types.is_a(one, stage) or types.is_a(stage, one) for stage in stages)
