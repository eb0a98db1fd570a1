"""`results/index.html`."""

from html import escape

from timescore_assets.project import Project
from timescore_assets.standing import Standing
from timescore_core.storage import staged


def write_project_index(project: Project, standings: list[Standing]) -> None:
    lines = [f"<p>{escape(f'{s.recipe.dataset.label}: {s.state}. {s.detail}')}</p>" for s in standings]
    with staged(project.results / "index.html") as draft:
        draft.write_text('<!doctype html><meta charset="utf-8">' + "\n".join(lines), encoding="utf-8")
