"""Delayed or different? Each condition's lag, and the genes that differ beyond it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.genes.identifiers import symbols
from timescore_core.study import Study
from timescore_core.threads import one_blas_thread
from timescore_core.times import is_time_column
from timescore_core.timing.delay.differences import by_counts, by_residuals, in_both, interpolation_allowance
from timescore_core.timing.delay.lag import estimate_lag
from timescore_core.timing.options import DelayOptions
from timescore_core.timing.reference.model import Normalized, Reference
from timescore_core.timing.scoring.scores import score

FDR = 0.05
MIN_MEAN = 10  # counts; in other units, a gene need only vary
MAX_CONDITIONS = 200

_COLUMNS = pl.Schema(
    {"contrast": pl.String}
    | dict.fromkeys(("lag", "lower", "upper"), pl.Float64)
    | dict.fromkeys(("groups", "genes_different", "genes_tested"), pl.Int64)
    | dict.fromkeys(("time_unit", "replicates", "reason"), pl.String)
)
_GENE_COLUMNS = pl.Schema(
    dict.fromkeys(("contrast", "gene_id", "symbol"), pl.String)
    | dict.fromkeys(("log2_fold_change", "pvalue", "padj"), pl.Float64)
)


@dataclass(frozen=True, eq=False)
class Delay:
    table: pl.DataFrame  # one row a condition
    genes: pl.DataFrame  # one row a condition and tested gene
    notes: tuple[str, ...]

    @property
    def fold_changes(self) -> pl.DataFrame:
        """What differs beyond the lag, for PhysioSpace: `gene_id`, and a column for each tested condition."""
        return self.genes.pivot("contrast", index="gene_id", values="log2_fold_change")

    def with_tissues(self, physioscores: pl.DataFrame) -> pl.DataFrame:
        """The table with each condition's top signature, given the PhysioScores of `fold_changes`.

        Where no gene differs there is only noise to map, so no tissue is named.
        """
        top = physioscores.sort("score", descending=True, nulls_last=True).unique("contrast", keep="first")
        top = top.select("contrast", points_to="signature", tissue_score="score")
        named = self.table.join(top, "contrast", "left", maintain_order="left")
        is_named = (pl.col("genes_different") > 0) & (pl.col("tissue_score") > 0)
        return named.with_columns(pl.when(is_named).then(pl.col("points_to", "tissue_score")))


@one_blas_thread()
def estimate_delay(study: Study, reference: Reference, options: DelayOptions) -> Delay:
    if not options.by or options.baseline is None:
        raise TimescoreError("A delay needs --by (the column of conditions) and --baseline (the control).")
    if is_time_column(options.by, options.time):
        raise TimescoreError(
            f"'{options.by}' is the time, and timepoints differ in time by design, which is no delay. "
            "Give --by the column of conditions, such as a treatment or a genotype."
        )
    study = study.only(options.only)
    conditions, baseline = study.column(options.by), study.label(options.by, options.baseline)
    contrasts = sorted(set(conditions.drop_nulls()) - {baseline})
    if not 1 <= len(contrasts) <= MAX_CONDITIONS:
        raise TimescoreError(
            f"Column '{conditions.name}' has {len(contrasts):,} conditions besides '{baseline}', "
            f"and from 1 to {MAX_CONDITIONS} can be compared."
        )
    group = options.group or next(iter(study.line_columns()), None)
    lines = study.column(group) if group else pl.Series([""] * len(conditions))
    if unnamed := study.samples["sample_id"].filter(lines.is_null() & conditions.is_not_null()).to_list():
        raise TimescoreError(f"Column '{group}' is empty for {listing(unnamed)}. Fill it in.")
    scores, normalized = score(study, reference, options), reference.normalize(study)
    samples = scores.table.with_columns(condition=conditions, line=lines).with_row_index("column")

    rows, genes, notes = [], [pl.DataFrame(schema=_GENE_COLUMNS)], list(scores.notes)
    for contrast in contrasts:
        both = samples.filter(pl.col("condition").is_in([baseline, contrast])).sort("sample_id")
        used, replicates = _with_units(both.with_columns(treated=pl.col("condition") == contrast))
        lag = estimate_lag(used, reference.times, replicates == "paired lines", reference.settings.intervals)
        tested = _test_genes(used, replicates, normalized, reference)
        row = vars(lag) | {"contrast": contrast, "time_unit": reference.time_unit, "replicates": replicates}
        if tested is None:
            notes.append(f"{contrast}: too few replicates to test genes.")
        else:
            row |= {"genes_different": (tested["padj"] < FDR).sum(), "genes_tested": tested.height}
            genes.append(tested.with_columns(contrast=pl.lit(contrast)).select(*_GENE_COLUMNS))
        if lag.reason:
            notes.append(f"{contrast}: {'' if lag.groups else 'lag not estimable; '}{lag.reason}.")
        if unpaired := sorted(set(both["line"]) - set(used["line"])):
            notes.append(f"{contrast}: lines with one condition only are left out: {listing(unpaired)}.")
        rows.append(row)
    if lines.n_unique() > 1:
        notes.append(f"Lines are taken from column '{group}'.")
    else:
        notes.append(
            "Samples are the replicates. If they come from several lines, name that column with --group."
        )
    if incomplete := int(np.isnan(normalized.study.values).any(axis=1).sum()):
        notes.append(
            f"{incomplete:,} genes lack a value in some sample, and are not tested where it takes part."
        )
    table = pl.DataFrame(rows, schema=_COLUMNS).with_columns(pl.col(pl.Float64).round(6))
    return Delay(table, pl.concat(genes), tuple(notes))


def _with_units(samples: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Lines are the replicates: paired if two or more have both conditions. A lone line's samples are."""
    crossed = samples.filter(pl.col("treated").n_unique().over("line") == 2)
    if crossed["line"].n_unique() > 1:
        return crossed.with_columns(unit="line"), "paired lines"
    if samples["line"].n_unique() == 1:
        return samples.with_columns(unit="sample_id"), "samples"
    return samples.with_columns(unit="line"), "lines"


def _test_genes(
    samples: pl.DataFrame, replicates: str, normalized: Normalized, reference: Reference
) -> pl.DataFrame | None:
    """Samples at an end or off the trajectory count too, at their nearest time: they may be what differs."""
    samples = samples.filter(pl.col("status") != "low_quality")
    paired = replicates == "paired lines"
    if paired:
        samples = samples.filter(pl.col("treated").n_unique().over("line") == 2)
    if samples["treated"].n_unique() < 2:
        return None
    study = normalized.study.take_samples(samples["column"].to_numpy())
    tested = np.ptp(study.values, axis=1) > 0
    if study.units == "counts":
        tested &= study.values.mean(axis=1) >= MIN_MEAN
    if not tested.any():
        return None
    expected = reference.expected(samples["nearest_time"].to_numpy())[normalized.genes]
    residuals = normalized.values[:, samples["column"].to_numpy()] - expected
    allowance = interpolation_allowance(reference, samples)[normalized.genes]
    tests = by_residuals(residuals[tested], allowance[tested], samples, paired)
    if tests and study.units == "counts" and replicates != "lines":
        # PyDESeq2 takes one culture's samples as independent, so the lines' residuals must agree with it.
        tests = in_both(by_counts(study.values[tested], samples, reference.times) or tests, tests)
    if tests is None:
        return None
    ids = study.take_genes(tested).genes
    columns = dict(zip(list(_GENE_COLUMNS)[1:], (list(ids), symbols(ids), *tests), strict=True))
    return pl.DataFrame(columns, schema_overrides={"symbol": pl.String}).fill_nan(None)
