"""A lab's own cultures, as more labs of a compendium."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from timescore_core.cell_types.reading import cell_types
from timescore_core.cell_types.tree import plain
from timescore_core.composition.profiles import Profiles
from timescore_core.physiospace.compendia.building import build_compendium
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.options import SignatureOptions
from timescore_core.studies.study import Study


def extend_compendium(base: Profiles, studies: Mapping[str, Study], options: SignatureOptions) -> Compendium:
    """By their column `cell_type`. A known target becomes a stage of its lineage, and not its rival."""
    types, lineages, spellings = cell_types(), {}, {plain(name): name for name in base.types}
    for name in (name for study in studies.values() for name in study.samples["cell_type"].drop_nulls()):
        known = None if name in base.types else types.find(name)
        lineages[name] = types.lineage(known).name if known else spellings.setdefault(plain(name), name)
    new = set(lineages.values()) - set(base.types)
    arising = [f"{a}={b}" for a, b in types.precursors({*base.types, *new}).items() if a in new]
    typed = [pair.partition("=") for pair in options.precursor]
    arising += [f"{lineages.get(a.strip(), a)}={lineages.get(b.strip(), b)}" for a, _, b in typed]
    named = {name: _by_lineage(study, lineages) for name, study in studies.items()}
    return build_compendium(named, replace(options, precursor=tuple(arising)), base)


def _by_lineage(study: Study, lineages: Mapping[str, str]) -> Study:
    own = filter(None, ("cell_type", study.find_column("stage", "day")))
    stage = pl.concat_str(*own, separator=", ", ignore_nulls=True)
    others = pl.exclude(study.find_column("stage") or "stage", "cell_type")
    samples = study.samples.select(others, stage=stage, cell_type=pl.col("cell_type").replace(lineages))
    return replace(study, samples=samples)
