"""The functions that make a project, or start an operation on one."""

import shutil
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import polars as pl

from timescore_assets.library.keywords import Flag, Out, Place, ProjectFolder, takes
from timescore_assets.library.notes import say, tell
from timescore_assets.library.outputs import require_safe, write_table
from timescore_assets.project.layout import TEMPLATE, Project
from timescore_assets.project.settings import OPTIONS, Kind, Settings
from timescore_assets.project.state_files import is_locked, locked
from timescore_core.errors import TimescoreError, Unobtainable, listing, suggestion
from timescore_core.files.storage import staged

if TYPE_CHECKING:
    from timescore_assets.publishing.results import Publication

NewFolder = Annotated[Place, Flag("Where to make it.", "DIR")]
ModelKind = Literal["reference", "compendium", "standard"]


def demo(folder: NewFolder = "demo") -> pl.DataFrame:
    """Make a project from a simulated study, and run it. Needs no network."""
    from timescore_assets.operations.demo import make_demo

    make_demo(Path(folder))
    return run(project=folder)


def init(
    folder: NewFolder = ".",
    *,
    public: Annotated[
        bool, Flag("Add three public data sets, and the cell types of check.", None, bool)
    ] = False,
) -> None:
    """Make a project. Whatever the folder already holds is kept."""
    project = Project.create(Path(folder))
    for dataset in sorted(TEMPLATE.glob("data/*/*")) if public else ():
        if not (target := project.root / dataset.relative_to(TEMPLATE)).exists():
            with staged(target) as draft:
                shutil.copytree(dataset, draft, copy_function=shutil.copyfile)
    if public and not (project.data / "compendia" / "cultures").exists():
        try:
            add("compendium", "cultures", project=folder)
        except Unobtainable as error:
            tell(
                [f"Until you do 'timescore add compendium cultures', verdicts rest on adult tissues. {error}"]
            )
    advice = "Do 'timescore run' there." if public else "Put data sets in data/, or use 'timescore add'."
    say(f"{project.root} is a project. {advice}")


@takes(*dict.fromkeys(cls for classes in OPTIONS.values() for cls in classes))
def add(
    kind: Annotated[Kind, Flag("What the data set is for.", None, Kind)],
    source: Annotated[Place, Flag("A file, folder, address or GEO accession; or a ready model.", None, str)],
    *,
    given: Settings,
    name: Annotated[str | None, Flag("Its name in the project.", "N", str)] = None,
    to: Annotated[str | None, Flag("Add it to this model, as a further data set.", "NAME", str)] = None,
    project: ProjectFolder = None,
) -> Path:
    """Check a data set or a ready model, and copy it into the project."""
    from timescore_assets.operations.add import add_dataset

    if kind not in OPTIONS:
        raise TimescoreError(f"A project holds no '{kind}'. {suggestion(kind, OPTIONS)}")
    if foreign := sorted(given.keys() - {option.name for cls in OPTIONS[kind] for option in fields(cls)}):
        raise TimescoreError(f"--{foreign[0].replace('_', '-')} is not an option of a {kind}.")
    folder, notes = add_dataset(_opened(project), kind, str(source), name, given, to)
    tell(notes)
    added = f"{folder.name} to {kind} {to}" if to else f"{kind} {folder.name}"
    say(f"Added {added}. 'timescore run' will take it from {folder}.")
    return folder


def run(*, project: ProjectFolder = None) -> pl.DataFrame:
    """Bring what is out of date up to date."""
    from timescore_assets.operations.run import run_project

    published, runs = run_project(opened := _opened(project))
    states = _states(published)
    unfinished = states.filter(pl.col("state").is_in(["failed", "stale"]))
    for kind, name, state, detail, _ in unfinished.rows():
        tell([f"Error: {kind} {name} {'failed' if state == 'failed' else 'is not up to date'}: {detail}"])
    if states.height and unfinished.is_empty():
        say(f"Results are in {opened.results}." if runs else "Nothing to do.")
    return states


def status(*, project: ProjectFolder = None) -> pl.DataFrame:
    """Show what is fresh, stale, waiting or failed, and why."""
    from timescore_assets.defs.groups import plan_of
    from timescore_assets.publishing.results import publish

    return _states(publish(plan_of(_opened(project))))


def serve(
    *,
    project: ProjectFolder = None,
    port: Annotated[int | None, Flag("Dagster's port. Default: 3000.", "N", int)] = None,
    mlflow_port: Annotated[int | None, Flag("MLflow's port. Default: 5000.", "N", int)] = None,
) -> None:
    """Start Dagster's UI and daemon and MLflow's UI on 127.0.0.1, and keep the results up to date."""
    from timescore_assets.operations.serve import serve_project

    opened, chosen = _opened(project), {"port": port, "mlflow_port": mlflow_port}
    config = replace(opened.config, **{name: number for name, number in chosen.items() if number is not None})  # type: ignore[arg-type]
    serve_project(opened, config.port, config.mlflow_port)


def compare(*, project: ProjectFolder = None, out: Out = None) -> pl.DataFrame:
    """List every version of every reference, with the metrics and parameters of its MLflow run."""
    from timescore_assets.defs.groups import plan_of
    from timescore_assets.registry.comparison import compare_references

    require_safe([], {}, [out])
    plan = plan_of(_opened(project))
    write_table(table := compare_references(plan.registry, plan.names["reference"]), out)
    return table


def promote(
    name: Annotated[str, Flag("The model.", None, str)],
    version: Annotated[int, Flag("The version that cohorts are to be judged by.", None, int)],
    *,
    kind: Annotated[ModelKind | None, Flag("Which, if several have that name.", None, ModelKind)] = None,
    project: ProjectFolder = None,
) -> None:
    """Make a version the champion, whether it is newer or older than the present one."""
    from timescore_assets.defs.groups import plan_of
    from timescore_assets.publishing.results import publish

    with locked((opened := _opened(project)).state, "step", "Waiting for the step that is running."):
        plan = plan_of(opened)
        models = [model for model in plan.models if kind in (None, model[0])]
        if len(found := [model for model in models if model[1] == name]) > 1:
            raise TimescoreError(f"'{name}' is both a {found[0][0]} and a {found[1][0]}. Choose with --kind.")
        if not found:
            advice = suggestion(name, (model[1] for model in models)) if models else ""
            raise TimescoreError(f"There is no {kind or 'model'} '{name}'. {advice}")
        versions = {known.number: known for known in plan.history(found[0]).versions if known.fingerprint}
        if version not in versions:
            raise TimescoreError(
                f"{name} has no version {version}. It has: {listing(versions, 20) or 'none'}."
            )
        plan.registry.promote(versions[version])
    publish(plan_of(opened))
    follow = (
        "They are being rescored." if is_locked(opened.state, "serve") else "'timescore run' rescores them."
    )
    say(f"Version {version} of {name} is champion, and scores the cohorts. {follow}")


def clean(
    *,
    project: ProjectFolder = None,
    dry_run: Annotated[bool, Flag("List it, and remove nothing.", None, bool)] = False,
) -> dict[Path, int]:
    """Remove the stored steps that nothing refers to. Model versions and their scores stay."""
    from timescore_assets.operations.clean import clean_project

    opened = _opened(project)
    return {path.relative_to(opened.root): size for path, size in clean_project(opened, dry_run).items()}


def _opened(project: Place | None) -> Project:
    return Project.open(Path(project or "."))


def _states(published: "Publication") -> pl.DataFrame:
    tell(f"Warning: {warning}" for warning in published.warnings)
    rows = [
        (s.recipe.dataset.kind, s.recipe.dataset.name, s.state, s.detail, s.warnings())
        for s in published.standings
    ]
    columns = dict.fromkeys(("kind", "name", "state", "detail"), pl.String()) | {
        "warnings": pl.List(pl.String)
    }
    return pl.DataFrame(rows, columns, orient="row")
