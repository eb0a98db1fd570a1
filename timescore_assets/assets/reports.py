"""Reports."""

from pathlib import Path

from timescore_assets.assets.task import Task
from timescore_assets.outputs import Output
from timescore_assets.project import Project
from timescore_assets.steps import Step


def _later(project: Project, step: Step, folder: Path) -> Output:
    return Output("No figures.")


REFERENCE_REPORT = COMPENDIUM_REPORT = COHORT_REPORT = Task(_later, "The report.")
