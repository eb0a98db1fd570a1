"""Makes `project.tar.xz`: a small simulated project as release 0.1.0 stores it. Run it with that release.

The stores hold the project's own path, so it is made at /lab. Its reference has been fitted twice.
"""

import shutil
import tarfile
from importlib.metadata import version
from pathlib import Path

from timescore_assets.operations.demo import write_dataset
from timescore_assets.operations.run import run_project
from timescore_assets.project import Project
from timescore_core.simulate import simulate_atlas, simulate_cohort, simulate_course

GENES = 400
ROOT = Path("/lab")


def anonymous(member):
    member.uname = member.gname = ""
    return None if "locks" in member.name else member


if __name__ == "__main__":
    assert version("timescore") == "0.1.0"
    ROOT.mkdir()
    (ROOT / "timescore.toml").write_text("report = false\n")
    project = Project.create(ROOT)
    write_dataset(project.data / "compendia/tissues", simulate_atlas(GENES, 2), {"report": True})
    write_dataset(project.data / "cohorts/batch", simulate_cohort(genes=GENES, lines=2, times=(4, 8)), {})
    for seed in (0, 5):
        course = simulate_course(genes=GENES, lines=3, times=(0, 3, 6, 9, 12), seed=seed)
        write_dataset(project.data / "references/heart", course, {"group": "cell_line"})
        run_project(project)
    with tarfile.open(Path(__file__).with_name("project.tar.xz"), "w:xz") as archive:
        archive.add(ROOT, "project", filter=anonymous)
    shutil.rmtree(ROOT)
