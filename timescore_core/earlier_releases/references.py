"""What references of format 1 (release 0.1.0) and format 2 (0.2.0) did not store."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from timescore_core.numerics.arrays import Arrays
from timescore_core.timing.reference.skill import Skill, quick_skill, validated_skill

# The constants of release 0.1.0. Never change them: they are part of every reference that it saved.
_SETTINGS = {
    "scale": {
        "max_zeros": 0.1,
        "min_anchors": 100,
        "pseudo_count_divisor": 50,
        "spread_from": 0.5,
        "spread_to": 0.98,
    },
    "screening": {
        "min_reads": 75_000,
        "min_reads_a_gene": 10,
        "abundant_quantile": 0.75,
        "max_shift": 1.0,
        "min_genes": 200,
        "min_gene_share": 0.5,
        "markers": 1000,
        "min_markers": 10,
        "min_correlation": 0.65,
        "alike_correlation": 0.5,
        "max_lineage_margin": 0.1,
        "steady_range": 1.0,
        "min_steady_genes": 100,
        "min_steady_sd": 1.0,
        "min_abundance_correlation": 1 / 3,
    },
    "intervals": {
        "level": 0.9,
        "z": 1.645,
        "min_calibration": 9,
        "genes_a_timepoint": 10,
        "two_fold_factor": 2.0,
        "pace": 1 / 3,
        "unfamiliar": 4.0,
        "ambiguous_gap": 0.1,
        "ambiguous_width": 0.5,
    },
    "lineage": None,
    "mixture": None,
}
_STRICT_PADJ = 0.01  # genes that pass so strict a test are evidence of their own
_MIN_TIMEPOINTS = 5  # for their order to speak against a course that has replicates


def migrated(version: int, described: dict[str, Any], arrays: Arrays, folder: Path) -> dict[str, Any]:
    """The fields of the present format."""
    if version == 1:
        skill = _skill(described, arrays, folder)
        added: dict[str, Any] = {"path": None, "labs": [], "lineage": None}
        described = described | added | {"settings": _SETTINGS, "skill": skill and asdict(skill)}
    described["settings"]["screening"].pop("correlation_z", None)  # which was the intervals' z
    return described | {"judge": None}


def _skill(described: dict[str, Any], arrays: Arrays, folder: Path) -> Skill | None:
    """By its validation, or else by its timepoint means. Its samples are stored only for the chosen genes."""
    with suppress(OSError, pl.exceptions.PolarsError):  # the model is whole without this table
        held_out = pl.read_parquet(folder / "held_out.parquet", glob=False)
        if skill := validated_skill(held_out, described["method"], described["samples"]):
            return skill
    times, replicated = arrays["times"], arrays["replicates"].max() > 1
    if described["filters"]["max_padj"] <= _STRICT_PADJ or (replicated and len(times) < _MIN_TIMEPOINTS):
        return None
    return quick_skill(arrays["means"], times)
