"""Ensembl ids, Entrez ids and symbols, matched to one another offline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import repeat
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.genes.combining import average_rows, combine_rows, combining_rule
from timescore_core.genes.id_types import in_rodent_case, kind_of, other_species
from timescore_core.genes.spelling import plain_ids
from timescore_core.genes.table import gene_table_source, lengths_of, look_up, names_of, positions_of
from timescore_core.numerics.arrays import Floats, Indices
from timescore_core.results import Routine
from timescore_core.studies.study import Study

T = TypeVar("T")

_GENE_KINDS = {"ensembl": "Ensembl ids", "entrez": "Entrez ids", "symbol": "symbols"}
_CHANCE_OVERLAP = 0.1  # of the shorter list: ids of no known kind that share less have met by accident


def id_type(ids: Sequence[str]) -> str:
    """`ensembl`, `entrez`, `symbol`, `transcript`, `probe` or `other`."""
    return _ids(tuple(ids)).kind


def symbols(ids: Sequence[str]) -> list[str | None]:
    """Each id's current human symbol."""
    return list(_ids(tuple(ids)).symbols)


def is_human(ids: Sequence[str]) -> bool:
    return _ids(tuple(ids)).is_human


def gene_lengths(ids: Sequence[str]) -> Floats:
    """Of each id's human transcripts, in bases. NaN where it is not known."""
    return _ids(tuple(ids)).lengths.to_numpy()


def gene_positions(ids: Sequence[str]) -> pl.DataFrame:
    """Each id's `arm` of a human chromosome, such as 20q, and its `megabase`. Null where not known."""
    return positions_of(_ids(tuple(ids)).entrez)


def match_genes(study: Study, wanted: Sequence[str], signed: bool = False) -> Study:
    """The study cut to the genes that it shares with `wanted`, under wanted's ids and in wanted's order."""
    return match_with_places(study, wanted, signed)[0]


def match_with_places(study: Study, wanted: Sequence[str], signed: bool = False) -> tuple[Study, Indices]:
    """The same, and where each of its genes stands in `wanted`."""
    if study.genes == tuple(wanted):
        return study, np.arange(len(wanted))
    found = _match(_ids(tuple(study.genes)), _ids(tuple(wanted)))
    shared = len(found.genes)
    note = f"{shared:,} of the {len(wanted):,} genes needed are in the data, matched {found.rule}."
    if len(found.rows) > shared:
        note += f" Where several rows name one gene (spare rows: {len(found.rows) - shared:,}), "
        note += "they are averaged." if signed else f"{combining_rule(study.units)}."
    parts = study.values, found.rows, found.targets
    values = average_rows(*parts) if signed else combine_rows(*parts, study.units)
    matched = replace(study, genes=found.genes, values=values)
    return matched.noting(note if 2 * shared < len(wanted) else Routine(note)), found.places


def places_among(ids: Sequence[str], among: Sequence[str]) -> Indices:
    """Where each id stands, as it is spelt, or -1."""
    return _as_spelt(_ids(tuple(ids)), _ids(tuple(among)))


@dataclass(frozen=True)
class _Ids:
    ids: tuple[str, ...]

    @cached_property
    def text(self) -> pl.Series:
        return pl.Series("id", self.ids, dtype=pl.String)

    @cached_property
    def places(self) -> dict[str, int]:
        return _first_places(self.ids)

    @cached_property
    def keys(self) -> pl.Series:
        return plain_ids(self.text)

    @cached_property
    def kind(self) -> str:
        return kind_of(self.keys)

    @cached_property
    def rodent(self) -> bool:
        return self.kind == "symbol" and in_rodent_case(self.text)

    @cached_property
    def named(self) -> pl.DataFrame:
        """The gene table's row for each id."""
        return look_up(self.keys)

    @cached_property
    def entrez(self) -> pl.Series:
        """Each id's human gene, or null where the id is not to be trusted."""
        trusted = ["ensembl", "symbol"] if self.kind in _GENE_KINDS else ["ensembl"]
        trusted += ["entrez"] if self.kind == "entrez" else []
        kind, entrez = pl.col("kind"), pl.col("entrez")
        is_trusted = kind.is_in(trusted)
        if self.kind in _GENE_KINDS and not self.rodent:
            # Beside a gene's current symbol, its alias is the old name of some other gene.
            is_trusted |= (kind == "alias") & ~entrez.is_in(entrez.filter(kind == "symbol").implode())
        return self.named.select(pl.when(is_trusted).then(entrez)).to_series()

    @cached_property
    def symbols(self) -> tuple[str | None, ...]:
        return tuple(names_of(self.entrez, "symbol").to_list())

    @cached_property
    def lengths(self) -> pl.Series:
        return lengths_of(self.entrez).cast(pl.Float64)

    @cached_property
    def is_human(self) -> bool:
        is_rodent = 2 * (self.text != self.text.str.to_uppercase()).sum() > len(self.ids)
        is_rodent |= "TRP53" in self.ids and "TP53" not in self.ids  # in capitals, most symbols are human too
        return not is_rodent and 4 * self.entrez.count() > len(self.ids)

    def describe(self) -> str:
        species = other_species(self.keys)
        kind = f"{species} ids" if species else _GENE_KINDS.get(self.kind, "ids")
        return f"{kind} such as {listing(self.ids[len(self.ids) // 2 :][:2])}"


_ids = lru_cache(maxsize=16)(_Ids)  # a cohort's genes meet several models, and a model's many chunks


class _Match(NamedTuple):
    rows: Indices  # of ours, in order
    targets: Indices  # the place in theirs that each stands for
    places: Indices  # the same, sorted and once each
    genes: tuple[str, ...]  # their ids there
    rule: str  # in words


@lru_cache(maxsize=8)
def _match(ours: _Ids, theirs: _Ids) -> _Match:
    targets, rule = _by_spelling(ours, theirs), "by id"
    if ours.kind != theirs.kind or (ours.kind == "symbol" and not (ours.rodent and theirs.rodent)):
        targets, rule = _through_table(ours, theirs, targets)
    rows = np.flatnonzero(targets >= 0)
    places = np.flatnonzero(np.bincount(targets[rows]))
    by_chance = len(places) < _CHANCE_OVERLAP * min(len(ours.ids), len(theirs.ids))
    if not len(places) or (by_chance and not {ours.kind, theirs.kind} <= set(_GENE_KINDS)):
        raise TimescoreError(_why_unmatched(ours, theirs, len(places)))
    return _Match(rows, targets[rows], places, tuple(map(theirs.ids.__getitem__, places.tolist())), rule)


@lru_cache(maxsize=8)
def _as_spelt(ours: _Ids, theirs: _Ids) -> Indices:
    return _places(ours.ids, theirs.places)


def _by_spelling(ours: _Ids, theirs: _Ids) -> Indices:
    """The place in theirs of each id of ours, or else of its plain form, or -1."""
    if ours.kind != theirs.kind and "entrez" in (ours.kind, theirs.kind):
        return np.full(len(ours.ids), -1)  # a probe's number is not the Entrez id that it spells
    targets = _as_spelt(ours, theirs).copy()
    if len(left := np.flatnonzero(targets < 0)):
        targets[left] = _places(ours.keys[left].to_list(), _first_places(theirs.keys.to_list()))
    return targets


def _through_table(ours: _Ids, theirs: _Ids, targets: Indices) -> tuple[Indices, str]:
    """Those that are left on both sides meet by their gene, under the best of its names in theirs."""
    own, other = (side.entrez.fill_null(0).to_numpy() for side in (ours, theirs))
    free = np.flatnonzero((other > 0) & (np.bincount(targets[targets >= 0], minlength=len(other)) == 0))
    free = free[np.argsort(theirs.named["rank"].to_numpy()[free], kind="stable")]
    left = np.flatnonzero((targets < 0) & (own > 0))
    found = _places(own[left].tolist(), _first_places(other[free].tolist()))
    mapped, targets = left[found >= 0], targets.copy()
    targets[mapped] = free[found[found >= 0]]

    between = f"from {_GENE_KINDS.get(ours.kind, 'its ids')} to {_GENE_KINDS.get(theirs.kind, 'their ids')}"
    rule = "by name" if ours.kind == theirs.kind else between
    rule += f" through {gene_table_source()}"
    if old := int((ours.named["kind"][mapped] == "alias").sum()):
        rule += f", {old:,} by an old symbol"
    if ours.rodent != theirs.rodent:
        rule += "; mouse or rat symbols stand for the human genes of the same name, a rough orthology"
    return targets, rule


def _first_places(names: Sequence[T]) -> dict[T, int]:
    return dict(zip(reversed(names), reversed(range(len(names))), strict=True))


def _places(names: Sequence[T], places: dict[T, int]) -> Indices:
    return np.fromiter(map(places.get, names, repeat(-1)), np.intp, len(names))


def _why_unmatched(ours: _Ids, theirs: _Ids, shared: int) -> str:
    found = (
        f"The data share {shared or 'none'} of the {len(theirs.ids):,} genes needed: "
        f"they have {ours.describe()}, against {theirs.describe()}. "
    )
    species = [
        other_species(side.keys)
        or ("mouse" if side.rodent else "human" if side.kind in _GENE_KINDS else None)
        for side in (ours, theirs)
    ]
    if all(species) and species[0] != species[1]:
        return found + (
            f"The cause is another species ({species[0]} against {species[1]}). "
            "Use data of one species, or replace the ids by their orthologues."
        )
    if species[0] not in (None, "human") and species[0] == species[1]:
        return found + "Only human ids can be translated: give both the same kind of id."
    if "probe" in (ours.kind, theirs.kind):
        return found + "Array probes (or row numbers) are not genes: name the probe table with --platform."
    if "transcript" in (ours.kind, theirs.kind):
        return found + "Transcripts are not genes: name a transcript-to-gene table with --tx2gene."
    if "other" in (ours.kind, theirs.kind):
        return found + (
            "These are not human Ensembl ids, Entrez ids or symbols. The cause may be another species, "
            "or array probes, which need --platform."
        )
    return found + "Use data that measure those genes."
