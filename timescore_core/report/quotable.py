"""The methods paragraph: what was done to these data, in words that a paper can quote."""

from importlib.metadata import version

from timescore_core.report.results import CohortResults
from timescore_core.report.wording import (
    UNVALIDATED,
    against,
    counted,
    gene_rules,
    held_out_limit,
    scale_name,
    span,
)
from timescore_core.timing.delay import FDR
from timescore_core.timing.fit import Fit
from timescore_core.timing.reference import Reference

_PROJECTIONS = {
    "polyline": "in the space of their leading principal components",
    "whitened": "after shrinking the directions in which replicates differ",
}


def software() -> str:
    return f"Data were analysed with Timescore {version('timescore')}."


def reference_methods(name: str, model: Fit | Reference) -> str:
    reference = model.reference if isinstance(model, Fit) else model
    replicated = reference.trajectory.residual_df > 0
    *first, last = gene_rules(reference).values()
    rules = f"{', '.join(first)}, and {last}" if first else last
    sentences = [
        f"The reference {name} is a time course of {len(reference.samples):,} samples at "
        f"{len(reference.times)} timepoints, from {span(reference)}.",
        f"Its {len(reference.temporal):,} temporal genes are those with {rules}.",
        f"Each sample, as {scale_name(reference)}, was dated on its own by projection onto the polyline "
        "through the timepoint means (after Khan's differentiation timing score), "
        f"{_PROJECTIONS[reference.method if replicated else 'polyline']}.",
    ]
    if reference.calibrated_on:
        sentences.append(
            f"90% intervals were calibrated on the reference's held-out {reference.calibrated_on}."
        )
    if not reference.validated:
        sentences.append(UNVALIDATED)
    elif isinstance(model, Fit) and (found := model.metrics[reference.method])["mae"] is not None:
        folds = model.validation.held_out["held_out"].n_unique()
        sentences.append(
            f"In cross-validation ({folds} folds, with gene selection and the trajectory refitted in each), "
            f"the mean absolute error was {found['mae']:.2f} {reference.time_unit} over {found['samples']:,} "
            f"samples.{held_out_limit(model)}"
        )
    return " ".join(sentences)


def cohort_methods(results: CohortResults) -> str:
    sentences = [software()]
    for name in results.ranking["reference"].head(1):
        timing = results.timing[name]
        sentences.append(reference_methods(versioned(name, timing.version), timing.model))
        dated = timing.scores["predicted_time"].count()
        sentences.append(f"{dated:,} of {counted(timing.scores.height, 'sample')} could be dated.")
        if timing.delay:
            units = " or ".join(timing.delay.table["replicates"].drop_nulls().unique().sort())
            sentences.append(
                "A condition's lag is the baseline's mean of predicted less recorded time, less its own, "
                f"with a 90% t interval and {units} as the replicates. Genes were tested for a difference "
                f"with each sample's predicted time accounted for, at a false discovery rate of {FDR:g}."
            )
    for name, tissues in results.tissues.items():
        table = tissues.scores.table
        if table.is_empty():
            continue
        tested = "Significance was assessed by permuting sample labels, with Benjamini-Hochberg adjustment."
        sentences.append(
            f"The change in expression {against(table)} was mapped onto the "
            f"{counted(len(tissues.compendium.signatures), 'signature')} of "
            f"{versioned(name, tissues.version)} by the PhysioSpace method (Lenz et al. 2013). "
            + (tested if table["padj"].count() else "The scores rank the signatures, and were not tested.")
        )
    return " ".join(sentences)


def versioned(name: str, number: int | str | None) -> str:
    return name if number is None else f"{name} (version {number})"
