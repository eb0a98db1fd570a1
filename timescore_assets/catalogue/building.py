"""From an entry's recipe to its model."""

import sys
from dataclasses import replace
from pathlib import Path

from timescore_assets.catalogue.entries import Entry
from timescore_assets.catalogue.obtaining import shown
from timescore_assets.catalogue.reading import read_source
from timescore_assets.project.settings import check_settings
from timescore_core import Compendium, Fit, FitOptions, SignatureOptions, build_compendium, fit_reference
from timescore_core.errors import listing
from timescore_core.options import make_options
from timescore_core.studies.study import Study


def build(entry: Entry, judge: Path | None = None) -> Compendium | Fit:
    """`judge` is the folder of a reference's compendium."""
    return fitted(entry, source_studies(entry), judge)


def fitted(entry: Entry, studies: dict[str, Study], judge: Path | None) -> Compendium | Fit:
    """The method, which an entry's `revision` stands for."""
    settings = check_settings(entry.options, entry.kind)
    if entry.kind == "compendium":
        compendium = build_compendium(studies, make_options(SignatureOptions, settings))
        return replace(compendium, caveats=_caveats(entry), lacking=entry.lacking)
    fit = fit_reference(studies, make_options(FitOptions, settings))
    reference = replace(fit.reference, caveats=_caveats(entry))
    # The residuals are a third of what each `check` would read, and serve only a polyline.
    if reference.smooth_path:
        slim = replace(reference.trajectory, residuals=reference.trajectory.residuals[:, :0])
        reference = replace(reference, trajectory=slim)
    if judge and entry.compendium:
        reference = reference.judged_by(entry.compendium, Compendium.load(judge).require_profiles())
    return replace(fit, reference=reference)


def source_studies(entry: Entry) -> dict[str, Study]:
    """Each source's samples that the entry takes."""
    studies = {}
    for name, folder in shown(entry.folders.items(), "Reading", len(entry.sheets)):
        study, taken = read_source(folder), [row["sample_id"] for row in entry.sheets[name]]
        studies[name] = study.take_samples(study.samples["sample_id"].is_in(taken).to_numpy())
    print(f"Fitting '{entry.name}', and testing it on each lab in turn.", file=sys.stderr)
    return studies


def _caveats(entry: Entry) -> tuple[str, ...]:
    if not entry.lost:
        return ()
    lacks = f" It lacks {listing(entry.lacking)}, so no such culture can pass." if entry.lacking else ""
    return (
        f"'{entry.name}' was built without data that could not be downloaded ({listing(entry.lost)}), so its "
        f"results may differ from the usual ones.{lacks} 'timescore catalogue {entry.name}' tries again.",
    )
