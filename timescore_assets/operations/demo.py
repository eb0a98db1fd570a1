"""The demo: two references, a compendium and a cohort, all simulated."""

from pathlib import Path

from timescore_assets.project.datasets import find_datasets
from timescore_assets.project.layout import Project
from timescore_assets.project.names import FOLDERS
from timescore_assets.project.settings import Settings, write_settings
from timescore_core.errors import TimescoreError
from timescore_core.simulate import simulate_atlas, simulate_cohort, simulate_course, write_study
from timescore_core.storage import staged
from timescore_core.study import Study

_LABEL = "simulated_"


def make_demo(folder: Path) -> None:
    """Add the data sets that the folder lacks, unless it is a project of real ones."""
    project = Project.create(folder)
    names = [name for kind in FOLDERS for name in find_datasets(project, kind)]
    if names and not any(name.startswith(_LABEL) for name in names):
        raise TimescoreError(f"{folder} is a project with data of its own. Name a new folder for the demo.")
    course = {"time": "day", "group": "cell_line"}
    conditions = {"by": "condition", "baseline": "control"}
    datasets = (
        ("references", "heart", simulate_course("heart"), course),
        ("references", "liver", simulate_course("liver", seed=3), course),
        ("compendia", "tissues", simulate_atlas(), {"by": "tissue"}),
        ("cohorts", "cultures", simulate_cohort(lines=5), course | conditions),
    )
    for kind, name, study, settings in datasets:
        if not (target := project.data / kind / f"{_LABEL}{name}").exists():
            write_dataset(target, study, settings)


def write_dataset(folder: Path, study: Study, settings: Settings) -> None:
    with staged(folder) as draft:
        draft.mkdir()
        write_study(study, draft)
        write_settings(draft, settings)
