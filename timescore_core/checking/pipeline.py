"""The one pipeline: study -> composition -> dates, given the composition -> findings -> verdict.

`check_chunks` runs it whole. A project's assets each run one stage, and store it.
"""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from timescore_core.cell_types.markers import COLUMNS as MARKER_COLUMNS
from timescore_core.cell_types.markers import Evidence
from timescore_core.cell_types.reading import cell_types
from timescore_core.checking import against_standard
from timescore_core.checking.by_markers import named_by_markers
from timescore_core.checking.checked import Checked
from timescore_core.checking.culture import Batch, Culture, cultures_of, with_dishes
from timescore_core.checking.dating import dated
from timescore_core.checking.examining import examined
from timescore_core.checking.expected import sample_aims
from timescore_core.checking.findings import FINDING_COLUMNS, all_measurements, verdict_of, worst_first
from timescore_core.checking.models import Models, NamedCompendium, NamedReference
from timescore_core.checking.options import CheckOptions, Criteria
from timescore_core.composition.estimate import Composition, compose, compose_chunks
from timescore_core.health import sex
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.studies.archives import by_parts
from timescore_core.studies.pooling import on_genes
from timescore_core.studies.study import Study
from timescore_core.studies.times import recorded_times
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.choice import chosen_dates

# Scripts may count on the places of these. The measurements' other columns follow them.
_LEADING = (
    *("sample_id", "verdict", "reasons", "identity", "purity"),
    *("pluripotent", "pluripotent_lower", "pluripotent_upper", "off_target", "off_target_fraction"),
    *("reference", "observed_time", "predicted_time", "lower", "upper", "status"),
    *("time_unit", "expected", "unexplained", "detection_limit", "criteria", "not_checked"),
)


def estimate_composition(study: Study, compendium: Compendium) -> Composition:
    """The share of each sample's RNA that each of the compendium's cell types gives."""
    return compose_chunks([study], compendium.require_profiles())


def check(
    study: Study | Iterable[Study],
    compendium: Compendium,
    references: Mapping[str, Reference] = {},
    options: CheckOptions | None = None,
    criteria: Criteria | None = None,
    executor: Executor | None = None,
) -> Checked:
    """Judge each culture alone, on these models. A large batch may arrive some samples at a time."""
    named = (NamedReference(name, reference) for name, reference in dict(references).items())
    models = Models.of(NamedCompendium("that was given", compendium), *named)
    chunks = study if isinstance(study, Iterable) and not hasattr(study, "shape") else [study]
    return check_chunks(chunks, models, options or CheckOptions(), criteria or Criteria(), executor)  # type: ignore[arg-type]


def check_chunks(
    chunks: Iterable[Study],
    models: Models,
    options: CheckOptions,
    criteria: Criteria,
    executor: Executor | None = None,
) -> Checked:
    first, *rest = by_parts(partial(_bare, models, options, criteria), chunks, executor)
    contents = first.contents and replace(first.contents, profiles=models.profiles)
    return Checked.joined([replace(first, models=models, contents=contents), *rest])


def _bare(models: Models, options: CheckOptions, criteria: Criteria, study: Study) -> Checked:
    """Without the models, which another process would send back with every chunk."""
    checked = _all_stages(models, options, criteria, study)
    contents = checked.contents and replace(checked.contents, profiles=None)  # type: ignore[arg-type]
    return replace(checked, models=Models(), contents=contents)


def _all_stages(models: Models, options: CheckOptions, criteria: Criteria, study: Study) -> Checked:
    found = compose(study, models.profiles) if models.cell_types or not models.like else None
    dates, notes = dated(study, found, models, options)
    checked = judge(models, options, criteria, found, dates, study)
    return replace(checked, notes=(*checked.notes, *notes))


def judge(
    models: Models,
    options: CheckOptions,
    criteria: Criteria,
    found: Composition | None,
    dates: pl.DataFrame,
    study: Study,
) -> Checked:
    """The last stages: markers, the standard, health, each measurement's findings, and the verdict."""
    study, times = recorded_times(study, options)
    dates = dates.join(study.samples, "sample_id", "semi", maintain_order="left")
    types, matched = cell_types(options.types), None
    evidence = Evidence(types, {}, np.empty(0))
    if found := found and found.of(study):
        matched = on_genes(study, found.profiles.genes)
        evidence = Evidence.of(study, found.profiles, types, matched, also=sex.GENES)
    unlabelled = Study.of_sheet(study.samples[:1, :1], "log")
    (attested,) = sample_aims(unlabelled, replace(options, expect=None), models)
    batch = Batch(study, models, criteria, times, evidence, attested)

    cultures = list(cultures_of(batch, sample_aims(study, options, models), found, dates))
    departures = against_standard.DEPARTURE_COLUMNS.to_frame()
    if found:
        cultures = list(named_by_markers(cultures, found))
    if models.like:
        cultures = list(against_standard.compared_with(models.like.standard, cultures, matched))
        departures = against_standard.departures(models.like.standard, cultures)
    if found:
        found, cultures = with_dishes(found, cultures), examined(cultures)

    named = dict(zip(study.sample_ids, cultures, strict=True))
    table, findings = _measured(named, criteria)
    caveats = models.caveats(dates["reference"].unique().sort())
    return Checked(
        table=table,
        findings=findings,
        contents=found,
        dates=chosen_dates(dates, study.samples),
        samples=study.samples,
        models=models,
        criteria=criteria,
        notes=(*caveats, *study.notes, *(found.notes if found else ())),
        markers=evidence.table(table) if found else MARKER_COLUMNS.to_frame(),
        types=types,
        departures=departures,
        left_out=study.left_out,
        details={name: one.table.of(named) for name, one in all_measurements().items() if one.table},
    )


def _measured(cultures: Mapping[str, Culture], criteria: Criteria) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The verdicts, with every measurement's columns; and the findings."""
    measurements, applied = all_measurements().values(), str(criteria)
    rows, findings = [], []
    for name, culture in cultures.items():
        row, own = {"sample_id": name, "criteria": applied}, []
        for measurement in measurements:
            row |= vars(values := measurement.measure(culture))
            own += measurement.findings(culture, values)
        rows.append(row | verdict_of(own := worst_first(own)))
        findings += [(name, one.code, one.outcome, one.value, one.limit, one.message) for one in own]
    schema = dict.fromkeys(_LEADING, pl.String()) | {k: v for m in measurements for k, v in m.schema.items()}
    return pl.DataFrame(rows, schema), pl.DataFrame(findings, FINDING_COLUMNS, orient="row")
