"""A compendium from one atlas or several: the signatures, and the profiles that give a composition."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from timescore_core.cell_types.in_compendium import normal_profiles
from timescore_core.cell_types.reading import cell_types
from timescore_core.composition.atlas import LABELS, Atlas
from timescore_core.composition.held_out import calibrated_profiles
from timescore_core.composition.profiles import UNEXPLAINED, UNKNOWN, Profiles
from timescore_core.composition.settings import TYPICAL
from timescore_core.errors import TimescoreError
from timescore_core.numerics.threads import one_blas_thread
from timescore_core.physiospace.compendia.compendium import MAX_PROFILES, Compendium
from timescore_core.physiospace.compendia.signatures import build_signatures, tissue_column
from timescore_core.physiospace.log_expression import usable_samples
from timescore_core.physiospace.options import SignatureOptions
from timescore_core.studies.pooling import on_common_genes, on_genes, with_labs
from timescore_core.studies.study import Study, require_study


@one_blas_thread()
def build_compendium(
    atlas: Study | Sequence[Study] | Mapping[str, Study],
    options: SignatureOptions | None = None,
    base: Profiles | None = None,
) -> Compendium:
    """Several studies are several labs, each with its own units and gene ids. A mapping names them.

    With the profiles of a `base`, they extend it, on its genes.
    """
    options = options or SignatureOptions()
    listed = atlas if isinstance(atlas, Mapping | list | tuple) else [require_study(atlas)]
    named = listed if isinstance(listed, Mapping) else {f"lab {n + 1}": one for n, one in enumerate(listed)}
    if (base or len(named) > 1) and options.ready_made:
        raise TimescoreError("Ready-made signatures cannot be pooled. Name one data set.")
    alone = build_signatures(next(iter(named.values())), options) if len(named) == 1 and not base else None
    if alone and options.ready_made:
        return alone
    studies = [_labelled(study, options) for study in with_labs(named, options.lab)]
    if base:
        studies = [_base_study(base), *(on_genes(study, base.genes) for study in studies)]
    sheet = Study.of_sheet(
        pl.concat(s.samples.select(LABELS) for s in studies).with_row_index("sample_id"), "log"
    )
    if (count := sheet.samples.n_unique(LABELS)) > MAX_PROFILES:
        why = (
            f"A composition takes {MAX_PROFILES:,} profiles, one for each lab, type and stage, not {count:,}."
        )
        if not alone:
            raise TimescoreError(f"{why} Choose some with --only, or give fewer stages.")
        return replace(alone, notes=(*alone.notes, why))
    precursors = {**(base.precursors if base else {}), **_precursors(sheet, options)}
    profiles = calibrated_profiles(Atlas.of(studies if base else on_common_genes(studies)), precursors)
    compendium = alone or build_signatures(
        _as_study(profiles), SignatureOptions("cell_type", options.baseline)
    )
    compendium = replace(compendium, profiles=profiles, notes=(*compendium.notes, *_notes(profiles)))
    return replace(compendium, normal=compendium.normal_of(normal_profiles(cell_types(), profiles)))


def with_cell_types(study: Study, options: SignatureOptions) -> Study:
    """The samples that the options choose, with their types in the column `cell_type`."""
    study = study.only(options.only)
    return replace(
        study, samples=study.samples.with_columns(cell_type=study.samples[tissue_column(study, options)])
    )


def _labelled(study: Study, options: SignatureOptions) -> Study:
    """The usable samples that have a type. A type's stages are those of a column `stage`, or `day`."""
    study = study.only(options.only)
    column = tissue_column(replace(study, samples=study.samples.drop("lab")), options)
    if study.samples[column].is_null().all():
        raise TimescoreError(f"Column '{column}' names no tissue for {study.samples['lab'][0]}: it is empty.")
    study = usable_samples(study.take_samples(study.samples[column].is_not_null().to_numpy()))
    stage, types = study.find_column("stage", "day"), study.samples[column]
    stages = study.samples[stage].fill_null("") if stage else pl.lit("")
    types = types.replace({name: f"'{name}'" for name in (UNKNOWN, UNEXPLAINED)})  # these words are taken
    return replace(study, samples=study.samples.select("sample_id", "lab", cell_type=types, stage=stages))


def _precursors(sheet: Study, options: SignatureOptions) -> dict[str, str]:
    pairs = [[part.strip() for part in typed.split("=")] for typed in options.precursor]
    if any(len(pair) != 2 for pair in pairs):
        raise TimescoreError("'precursor' takes TYPE=TYPE, such as cardiac=mesoderm.")
    return {sheet.label("cell_type", later): sheet.label("cell_type", earlier) for later, earlier in pairs}


def _base_study(base: Profiles) -> Study:
    samples = pl.DataFrame(dict(zip(LABELS, (base.labs, base.cell_types, base.stages), strict=True)))
    amounts = np.where(np.isfinite(base.spread), base.amounts, np.nan).T.astype(np.float64)
    return Study(base.genes, amounts, samples.with_row_index("sample_id"), "linear")


def _as_study(profiles: Profiles) -> Study:
    """Each profile counts once, so that a lab of many samples does not decide a signature."""
    samples = pl.DataFrame({"cell_type": profiles.cell_types}).with_row_index("sample_id")
    note = f"Pooled from {len(set(profiles.labs))} labs. Each lab's mean at each stage counts as one sample."
    return Study(profiles.genes, np.log2(profiles.amounts.T + 1), samples, "log", (note,))


def _notes(profiles: Profiles) -> list[str]:
    notes, accuracy = [], profiles.accuracy
    if accuracy["profiles_tested"]:
        notes.append(
            f"With {accuracy['held_out']} held out, the composition names "
            f"{accuracy['identity_accuracy']:.0%} of {accuracy['profiles_tested']} profiles."
        )
    if profiles.calibration == TYPICAL:
        notes.append(
            "The atlas has too few labs to calibrate a composition, so it takes the catalogue's widest "
            "intervals."
        )
    if not len(profiles.pluripotency_genes):
        notes.append(
            "Leftover stem cells are not estimated: that needs a type named pluripotent, iPSC or ESC."
        )
    return notes
