"""What `timescore check` adds to its verdicts: the references that it used, and the conditions compared."""

from dataclasses import replace
from pathlib import Path

from timescore_assets.catalogue.cache import built
from timescore_assets.catalogue.entries import entries
from timescore_assets.catalogue.ready import ready_references
from timescore_assets.cli.options import show_notes
from timescore_assets.cli.reports import load_model
from timescore_assets.project.settings import Settings
from timescore_assets.sources.loading import load_study
from timescore_core.checking.batch import Checked
from timescore_core.errors import TimescoreError
from timescore_core.options import make_options
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.report.delays import delay_summary
from timescore_core.report.results import CohortResults, TimingResults, VerdictResults, lineages_of
from timescore_core.study import Study
from timescore_core.times import is_time_column
from timescore_core.timing.options import DelayOptions


def batch_results(
    dataset: Path,
    settings: Settings,
    checked: Checked,
    own: dict[str, Path],
    compendium: Compendium,
    compendium_name: str,
) -> tuple[CohortResults, dict[str, Path]]:
    """With the references' files. `own` has the folders of those that the user named, if any."""
    folders = own or {
        name: built(entries()[name]) for name in checked.table["reference"].drop_nulls().unique().sort()
    }
    timing = {name: TimingResults(load_model(folder)) for name, folder in folders.items()}
    lineages = (
        lineages_of((one.reference for one in timing.values()), compendium)
        if own
        else [str(named.lineage) for named in ready_references(compendium)]
    )
    verdicts = VerdictResults(checked, compendium_name, lineages=lineages)
    results = CohortResults(timing, by=settings.get("by"), verdicts=verdicts)
    options = make_options(DelayOptions, {"by": "condition"} | settings)
    if options.baseline is not None and not is_time_column(str(options.by), options.time):
        baseline = Study.of_sheet(checked.samples, "log").label(str(options.by), options.baseline)
        results = _compared(replace(results, baseline=baseline), dataset, settings, options, compendium)
    return results, {name: folder / "reference.npz" for name, folder in folders.items()}


def _compared(
    results: CohortResults, dataset: Path, settings: Settings, options: DelayOptions, compendium: Compendium
) -> CohortResults:
    """On the reference that dates most cultures."""
    from timescore_core.checking.conditions import compare_conditions

    try:
        if not (name := next(iter(results.dating), None)):
            raise TimescoreError("no reference dates any of the cultures.")
        show_notes([f"Comparing each condition with {results.baseline}, gene by gene."])
        study, reference = load_study(dataset, settings), results.timing[name].reference
        delay = compare_conditions(study, reference, options, compendium.profiles)
    except TimescoreError as error:
        show_notes([f"No comparison of the conditions: {error}"])
        return replace(results, declined={"comparison of the conditions": str(error)})
    show_notes(delay_summary(delay, str(results.baseline)))
    return replace(results, timing={**results.timing, name: replace(results.timing[name], delay=delay)})
