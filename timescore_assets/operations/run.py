"""`timescore run`: carries out the pending work in this process, as Dagster runs."""

import json

from timescore_assets.freshness import Standing
from timescore_assets.pending import Work, pending_work
from timescore_assets.plan import Plan
from timescore_assets.project import Project, write_json
from timescore_assets.publishing import publish


def run_project(project: Project) -> tuple[list[Standing], int]:
    """Each data set's standing afterwards, and the number of runs that it took."""
    with project.locked("run", "Waiting for another 'timescore run' in this project."):
        standings = publish(project)
        under_way = project.state / "under_way.json"
        if not under_way.exists() and not pending_work([s.recipe for s in standings], retry=True):
            return standings, 0

        from timescore_assets.operations.in_process import executing

        interrupted = json.loads(under_way.read_bytes()) if under_way.exists() else []
        tried: set[str] = set()
        runs = 0
        with executing(project) as execute:
            batch = _unreported(Plan(project), interrupted) or _next_batch(standings, tried)
            while batch:
                for work in batch:
                    write_json(under_way, [step.fingerprint for step in work.steps])
                    execute(work)
                    tried |= {step.fingerprint for step in work.steps if not step.done}
                runs += len(batch)
                standings = publish(project)
                batch = _next_batch(standings, tried)
        under_way.unlink(missing_ok=True)
        return standings, runs


def _next_batch(standings: list[Standing], tried: set[str]) -> list[Work]:
    """One phase, so that scores are published before any report is drawn."""
    found = pending_work([standing.recipe for standing in standings], retry=True, tried=tried)
    return [work for work in found if work.phase == found[0].phase]


def _unreported(plan: Plan, interrupted: list[str]) -> list[Work]:
    """Steps that an interrupted run stored, but may not have told Dagster of."""
    found = []
    for recipe in plan.recipes if interrupted else ():
        if steps := tuple(step for step in recipe.steps if step.done and step.fingerprint in interrupted):
            found.append(Work(recipe.dataset, steps[0].node.phase, steps))
    return found
