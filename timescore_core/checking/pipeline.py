"""The one pipeline: study -> composition -> dates, given the composition -> findings -> verdict.

`check_chunks` runs it whole. A project's assets each run one stage, and store it.
"""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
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
from timescore_core.checking.culture import Batch, cultures_of, with_dishes
from timescore_core.checking.examining import examined
from timescore_core.checking.expected import Aim, aims_of
from timescore_core.checking.findings import FINDING_COLUMNS, all_measurements, verdict_of, worst_first
from timescore_core.checking.models import Models, NamedCompendium, NamedReference
from timescore_core.checking.options import CheckOptions, Criteria
from timescore_core.composition.estimate import Composition, compose, compose_chunks, composition_for
from timescore_core.errors import TimescoreError, Unobtainable
from timescore_core.health import sex
from timescore_core.options import make_options
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.studies.archives import by_parts
from timescore_core.studies.pooling import on_genes
from timescore_core.studies.study import Study
from timescore_core.studies.times import recorded_times
from timescore_core.timing.options import ScoreOptions
from timescore_core.timing.reference.judge import may_belong
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.choice import best_by_lineage, chosen_dates
from timescore_core.timing.scoring.scores import score_chunks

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
    known, scores, notes, scoring = (
        [found] if found else [],
        {},
        [],
        make_options(ScoreOptions, vars(options)),
    )
    for name, rows in candidates(study, found, models, options).items():
        try:
            reference = models.reference(name)
        except Unobtainable as error:
            notes.append(f"No dates from {name}. {error}".partition("\n")[0])
            continue
        if judge_ := reference.judge:
            known.append(composition_for(study, judge_.profiles, known))
        try:
            scores[name] = score_chunks(
                [study.take_samples(np.array(rows))], reference, scoring, known=known
            ).table
        except TimescoreError as error:
            notes.append(f"No dates from {name}. {error}")
    dates = best_by_lineage(scores, {name: models.reference(name) for name in scores})
    checked = judge(models, options, criteria, found, dates, study)
    return replace(checked, notes=(*checked.notes, *notes))


def candidates(
    sheet: Study, found: Composition | None, models: Models, options: CheckOptions
) -> dict[str, list[int]]:
    """The samples that each reference is asked to date: those that are meant to be of its type, or else are.

    A stage that lineages share is tried on each of them, unless one is expected. Stem cells are on the way
    to all, so they are dated only if one lineage is expected, or is the only one on offer. With no
    composition, any reference may date any sample.
    """
    if not found:
        return {name: list(range(sheet.samples.height)) for name in models.references}
    ways, rows = models.ways, dict[str, list[int]]()
    belongs = {name: may_belong(found, way) for name, way in ways.items()}
    aims = _aims(sheet, options, models)
    largest = np.array(found.profiles.types)[found.fractions.argmax(axis=1)]
    is_one_lineage = len(set(models.lineages)) <= 1
    for row, (identity, meant) in enumerate(zip(found.samples["identity"], aims, strict=True)):
        is_led_to = not meant or meant.accepted  # by a reference whose lineage is known
        aim = meant and meant.expected(identity, found.profiles)
        if largest[row] == found.profiles.pluripotent and (
            aim == largest[row] or not (aim or is_one_lineage)
        ):
            continue
        ending_in = [name for name, way in ways.items() if way[:1] == [aim or identity]]
        passing = [
            name
            for name, way in ways.items()
            if belongs[name][row] and (not aim or aim in way or way[0] in found.profiles.way_to(aim))
        ]
        # Of two courses, of which one goes on from the other, the shorter is enough.
        passing = [name for name in passing if not any(ways[one][0] in ways[name][1:] for one in passing)]
        unnamed = [name for name, way in ways.items() if not way]
        for name in (ending_in or passing if is_led_to else []) or unnamed:
            rows.setdefault(name, []).append(row)
    return rows


def dates_of(
    sheet: Study,
    scores: Mapping[str, pl.DataFrame],
    found: Composition | None,
    models: Models,
    options: CheckOptions,
) -> pl.DataFrame:
    """The same dates, from all samples' scores on all references."""
    asked = candidates(sheet, found, models, options)
    scores = {name: scores[name][rows] for name, rows in asked.items() if name in scores}
    return best_by_lineage(scores, {name: models.reference(name) for name in scores})


def most_confident(compositions: Sequence[pl.DataFrame]) -> int:
    """Of one cohort's `Composition.samples` on several compendia, the one that its verdicts rest on."""
    return int(np.argmax([samples["confidence"].fill_null(0).to_numpy().mean() for samples in compositions]))


def best_compendium(known: Iterable[NamedCompendium], study: Study) -> NamedCompendium | None:
    """The same, from the study. One with no profiles, or of another species, is passed over."""
    composed = {}
    for named in known:
        with suppress(TimescoreError):
            composed[named] = compose(study, named.compendium.require_profiles()).samples
    return list(composed)[most_confident(list(composed.values()))] if composed else None


def judge(
    models: Models,
    options: CheckOptions,
    criteria: Criteria,
    found: Composition | None,
    dates: pl.DataFrame,
    study: Study,
) -> Checked:
    """The last stages: each measurement's columns and findings, and the verdict."""
    study, times = recorded_times(study, options)
    found, types = found and found.of(study), cell_types(options.types)
    dates = dates.join(study.samples, "sample_id", "semi", maintain_order="left")
    matched, evidence = None, Evidence(types, {}, np.empty(0))
    if found:
        matched = on_genes(study, found.profiles.genes)
        evidence = Evidence.of(study, found.profiles, types, matched, also=sex.GENES)
    unlabelled = Study.of_sheet(study.samples[:1, :1], "log")
    (attested,) = _aims(unlabelled, replace(options, expect=None), models)
    batch, measurements = (
        Batch(study, models, criteria, times, evidence, attested),
        all_measurements().values(),
    )
    cultures, rows, findings = list(cultures_of(batch, _aims(study, options, models), found, dates)), [], []
    genes = against_standard.DEPARTURE_COLUMNS.to_frame()
    cultures = list(named_by_markers(cultures, found)) if found else cultures
    if models.like:
        cultures = list(against_standard.compared_with(models.like.standard, cultures, matched))
        genes = against_standard.departures(models.like.standard, cultures)
    found = found and with_dishes(found, cultures)
    named = dict(zip(study.sample_ids, examined(cultures) if found else cultures, strict=True))
    details = {name: m.table.of(named) for name, m in all_measurements().items() if m.table}
    applied = str(criteria)
    for name, culture in named.items():
        row, own = {"sample_id": name, "criteria": applied}, []
        for measurement in measurements:
            row |= vars(values := measurement.measure(culture))
            own += measurement.findings(culture, values)
        rows.append(row | verdict_of(own := worst_first(own)))
        findings += [(name, one.code, one.outcome, one.value, one.limit, one.message) for one in own]
    schema = dict.fromkeys(_LEADING, pl.String()) | {k: v for m in measurements for k, v in m.schema.items()}
    table, listed = pl.DataFrame(rows, schema), pl.DataFrame(findings, FINDING_COLUMNS, orient="row")
    chosen = chosen_dates(dates, study.samples)
    notes = (
        *models.caveats(dates["reference"].unique().sort()),
        *study.notes,
        *(found.notes if found else ()),
    )
    markers = (
        evidence.table(table.select("sample_id", "target", "subtype")) if found else MARKER_COLUMNS.to_frame()
    )
    return Checked(
        table,
        listed,
        found,
        chosen,
        study.samples,
        models,
        criteria,
        notes,
        markers,
        types,
        genes,
        study.left_out,
        details,
    )


def _aims(sheet: Study, options: CheckOptions, models: Models) -> list[Aim | None]:
    """Each sample's target: its sheet's, or else the batch's, or else its standard's."""
    if not models.cell_types:
        if options.expect:
            raise TimescoreError(
                f"No compendium is in use, so nothing can tell whether these are {options.expect}."
            )
        return [None] * sheet.samples.height
    expect = options.expect or (models.like.standard.expected if models.like else None)
    return aims_of(sheet, replace(options, expect=expect), models.profiles, models.lacking)
