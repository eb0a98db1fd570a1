"""Changes in expression mapped onto a compendium (Lenz et al. 2013, PLoS ONE 8: e77627)."""

from dataclasses import replace

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError
from timescore_core.genes.identifiers import match_genes
from timescore_core.numerics.threads import one_blas_thread
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.contrasts import Comparison, Contrast, NoContrast, choose_contrasts
from timescore_core.physiospace.log_expression import log_expression, mean_of_present, usable_samples
from timescore_core.physiospace.options import MIN_GENES, MapOptions
from timescore_core.physiospace.permutation.significance import PermutationTests
from timescore_core.physiospace.permutation.transformation import transformed
from timescore_core.physiospace.ready_changes import map_fold_change_study, map_gene_lists
from timescore_core.physiospace.scoring.scores import OTHERS, PhysioScores
from timescore_core.physiospace.scoring.shared_genes import Space
from timescore_core.studies.study import Study, require_study

__all__ = ["NoContrast", "PhysioScores", "map_gene_lists", "map_study"]

_MIN_SILENT = 0.01  # of the amounts; RNA-seq atlases have 0.05 to 0.4, and arrays 0.0001


def map_study(study: Study, compendium: Compendium, options: MapOptions | None = None) -> PhysioScores:
    """PhysioScores of each group against the baseline.

    With no grouping named, each time is mapped against the first. Raises `NoContrast` when there is no
    baseline and `against_others` is not set, for a single sample, and for too many contrasts.
    """
    options = options or MapOptions()
    study = require_study(study).only(options.only)
    if options.fold_changes:
        return map_fold_change_study(study, compendium, options)
    if options.transform == "switched":
        _require_silent_genes(compendium)
    study, comparison = _usable_comparison(study, options)
    with one_blas_thread():
        study = log_expression(study)  # a step of its own, which frees the values of the last
        study = match_genes(study, compendium.genes)
        space = Space(compendium, study.genes, options)
        if comparison.baseline is None:
            scores = _against_mean(study, comparison.contrasts, space)
        else:
            scores = _against_baseline(study, comparison.contrasts, comparison.baseline, space)
    times = {contrast.label: contrast.time for contrast in comparison.contrasts}
    table = scores.table.with_columns(
        baseline=pl.lit(comparison.baseline.label if comparison.baseline else OTHERS, pl.String),
        time=pl.col("contrast").replace_strict(times, return_dtype=pl.Float64),
        time_unit=pl.lit(comparison.time_unit, pl.String),
    )
    notes = (*compendium.caveats, *study.notes, *comparison.notes, *scores.notes)
    return replace(scores, table=table, notes=notes)


def _require_silent_genes(compendium: Compendium) -> None:
    """`switched` favours genes that turn on or off, which a signature ranks only if its atlas had zeros."""
    if compendium.profiles and np.mean(compendium.profiles.amounts == 0) < _MIN_SILENT:
        raise TimescoreError(
            "--transform switched needs a compendium that shows which genes are off, and this one does not: "
            "it is of arrays, or of a filtered table. Leave the option out."
        )


def _usable_comparison(study: Study, options: MapOptions) -> tuple[Study, Comparison]:
    choose_contrasts(study, options)  # refuses from the sample sheet alone, before any work on the values
    usable = usable_samples(study)
    try:
        return usable, choose_contrasts(usable, options)
    except TimescoreError as error:
        raise type(error)(f"{usable.notes[-1]} {error}") from error


def _against_baseline(
    study: Study, contrasts: list[Contrast], baseline: Contrast, space: Space
) -> PhysioScores:
    options = space.options
    tests = PermutationTests(study, space, options)
    changes, plain = np.full((2, len(contrasts), len(study.genes)), np.nan)
    for i, contrast in enumerate(contrasts):
        samples = np.union1d(contrast.samples, baseline.samples)
        in_group, values = np.isin(samples, contrast.samples), study.values[:, samples]
        # Asking the same of every labelling keeps the permutation test exact.
        kept = np.isnan(values).sum(axis=1) < min(len(contrast.samples), len(baseline.samples))
        if kept.sum() < MIN_GENES:
            raise TimescoreError(
                f"Only {kept.sum()} genes of the compendium are expressed and have values in "
                f"'{contrast.label}' and '{baseline.label}', and at least {MIN_GENES} are needed."
            )
        values = values[kept]
        expression = transformed(values, options.transform, options.threshold)
        changes[i, kept] = expression.changes(in_group[None])[0]
        plain[i, kept] = mean_of_present(values[:, in_group]) - mean_of_present(values[:, ~in_group])
        tests.run(contrast.label, samples, in_group, expression, kept)
    scores = tests.added_to(space.score_changes([contrast.label for contrast in contrasts], changes, plain))
    if missing := int(np.isnan(changes).sum(axis=1).max()):
        note = f"Genes with too many missing values are left out of a contrast: up to {missing:,}."
        return replace(scores, notes=(*scores.notes, note))
    return scores


def _against_mean(study: Study, groups: list[Contrast], space: Space) -> PhysioScores:
    """Sphering a whole cohort would remove what its samples share, which is the very thing to be named."""
    changes = np.empty((len(groups), len(study.genes)))
    for change, group in zip(changes, groups, strict=True):
        change[:] = mean_of_present(study.values[:, group.samples])
    changes -= mean_of_present(changes.T)
    scores = space.score_changes([group.label for group in groups], changes, changes)
    note = (
        "Scores relative to the others are not transformed and have no p-value: they only rank the tissues."
    )
    return replace(scores, notes=(*scores.notes, note))
