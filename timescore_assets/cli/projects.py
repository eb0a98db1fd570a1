"""The commands that make a project, or only start an operation on one."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.options import OutFile, Project
from timescore_assets.cli.outputs import require_safe, show_table
from timescore_assets.cli.run import run
from timescore_assets.project import layout
from timescore_core.storage import staged

NewFolder = Annotated[Path, typer.Argument(help="Where to make it.", metavar="DIR")]


def demo(folder: NewFolder = Path("demo")) -> None:
    """Make a project from a simulated study, and run it. Needs no network."""
    from timescore_assets.operations.demo import make_demo

    make_demo(folder)
    run(folder)


def init(
    folder: NewFolder = Path(),
    public: Annotated[bool, typer.Option("--public", help="Add the three public data sets.")] = False,
) -> None:
    """Make a project. Whatever the folder already holds is kept."""
    project = layout.Project.create(folder)
    for dataset in sorted(layout.TEMPLATE.glob("data/*/*")) if public else ():
        target = project.root / dataset.relative_to(layout.TEMPLATE)
        if not target.exists():
            with staged(target) as draft:
                shutil.copytree(dataset, draft, copy_function=shutil.copyfile)
    advice = "Do 'timescore run' there." if public else "Put data sets in data/, or use 'timescore add'."
    print(f"{project.root} is a project. {advice}", file=sys.stderr)


def serve(
    project: Project = Path(),
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Dagster's port. Default: 3000.")] = None,
    mlflow_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="MLflow's port. Default: 5000.")
    ] = None,
) -> None:
    """Start Dagster's UI and daemon and MLflow's UI on 127.0.0.1, and keep the results up to date."""
    from timescore_assets.operations.serve import serve_project

    opened = layout.Project.open(project)
    serve_project(opened, port or opened.config.port, mlflow_port or opened.config.mlflow_port)


def compare(project: Project = Path(), out: OutFile = None) -> None:
    """List every version of every reference, with the metrics and parameters of its MLflow run."""
    from timescore_assets.defs.groups import plan_of
    from timescore_assets.registry.comparison import compare_references

    require_safe([], {}, [out])
    plan = plan_of(layout.Project.open(project))
    show_table(compare_references(plan.registry, plan.names["reference"]), out)


def clean(
    project: Project = Path(),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List it, and remove nothing.")] = False,
) -> None:
    """Remove the stored steps that nothing refers to. Model versions and their scores stay."""
    from timescore_assets.operations.clean import clean_project

    opened = layout.Project.open(project)
    sizes = clean_project(opened, dry_run)
    for path in sizes if dry_run else ():
        print(path.relative_to(opened.root))
    verb = "Would remove" if dry_run else "Removed"
    print(f"{verb} {len(sizes):,} stored items, {sum(sizes.values()) / 1e6:,.1f} MB.")
