"""`timescore compare`."""

from pathlib import Path

from timescore_assets import project as projects
from timescore_assets.cli.options import OutFile, Project
from timescore_assets.cli.outputs import require_safe, show_table


def compare(project: Project = Path(), out: OutFile = None) -> None:
    """List every version of every reference, with the metrics and parameters of its MLflow run."""
    from timescore_assets.resources.comparison import compare_references

    require_safe([], {}, [out])
    show_table(compare_references(projects.Project.open(project)), out)
