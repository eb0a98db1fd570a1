"""The stage that dates each culture, on the references that suit its composition."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from timescore_core.checking.expected import sample_aims
from timescore_core.checking.models import Models
from timescore_core.checking.options import CheckOptions
from timescore_core.composition.estimate import Composition, composition_for
from timescore_core.errors import TimescoreError, Unobtainable
from timescore_core.options import make_options
from timescore_core.studies.study import Study
from timescore_core.timing.options import ScoreOptions
from timescore_core.timing.reference.judge import may_belong
from timescore_core.timing.scoring.choice import best_by_lineage
from timescore_core.timing.scoring.scores import score_chunks


def dated(
    study: Study, found: Composition | None, models: Models, options: CheckOptions
) -> tuple[pl.DataFrame, list[str]]:
    """The dates, and why a reference gave none."""
    scoring, known = make_options(ScoreOptions, vars(options)), [found] if found else []
    scores, notes = {}, []
    for name, rows in candidates(study, found, models, options).items():
        try:
            reference = models.reference(name)
        except Unobtainable as error:
            notes.append(f"No dates from {name}. {error}".partition("\n")[0])
            continue
        if reference.judge:
            known.append(composition_for(study, reference.judge.profiles, known))
        try:
            suited = study.take_samples(np.array(rows))
            scores[name] = score_chunks([suited], reference, scoring, known=known).table
        except TimescoreError as error:
            notes.append(f"No dates from {name}. {error}")
    return _best(scores, models), notes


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
    aims = sample_aims(sheet, options, models)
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
    return _best(scores, models)


def _best(scores: Mapping[str, pl.DataFrame], models: Models) -> pl.DataFrame:
    return best_by_lineage(scores, {name: models.reference(name) for name in scores})
