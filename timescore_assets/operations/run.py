"""`timescore run`: carries out the pending work in this process, as Dagster runs."""

from functools import cache

import dagster as dg

from timescore_assets.defs import instance as history
from timescore_assets.defs.groups import plan_of
from timescore_assets.freshness.work import Phase, Work, pending_work, unreported
from timescore_assets.project.layout import Project
from timescore_assets.project.state_files import is_locked, locked
from timescore_assets.publishing.results import Publication, publish


def run_project(project: Project) -> tuple[Publication, int]:
    """What stands afterwards, and the number of runs that it took."""
    tried, runs = set[str](), 0
    with locked(project.state, "run", "Waiting for another 'timescore run' in this project."):
        plan, under_way = plan_of(project), project.state / "under_way"
        batch = pending_work(plan.recipes, plan.store, retry=True)
        # Outdated results are withdrawn before the work begins. A new cohort has none.
        published = None if batch and all(_is_newcomer(project, work) for work in batch) else publish(plan)
        # While it is served, an asset may have been wiped in the UI, and only Dagster's history would say so.
        is_due = under_way.exists() or is_locked(project.state, "serve") or any(unreported(plan))
        if published and not (batch or is_due):
            return published, 0
        under_way.touch()  # so that the next run closes any that a kill leaves open
        with history.open_instance(project) as instance:
            history.close_abandoned_runs(instance, of_commands=True)
            history.match_plan(instance, plan)
            job_for = cache(lambda keys: _job(project))
            while batch := pending_work(plan.recipes, plan.store, retry=True, tried=tried):
                job, keys = job_for(plan.keys)
                # After each slow run there may be a newcomer, whose scores come first.
                for work in batch[:1] if batch[0].phase == Phase.SLOW else batch:
                    request, runs = history.run_request(work, {history.COMMAND_TAG: "run"}), runs + 1
                    tried |= {step.outcome for step in work.steps}
                    if keys >= set(request.asset_selection or ()):  # or it was just removed
                        result = job.execute_in_process(
                            request.run_config,
                            instance,
                            request.partition_key,
                            raise_on_error=False,
                            asset_selection=request.asset_selection,
                            tags=request.tags,
                        )
                        if _was_interrupted(result):
                            raise KeyboardInterrupt
                published = publish(plan)
                history.match_plan(instance, plan := published.plan)
        under_way.unlink()
    return published or publish(plan), runs


def _was_interrupted(result: dg.ExecuteInProcessResult) -> bool:
    """Dagster takes Ctrl-C to end only the run at hand."""
    errors = (getattr(event.event_specific_data, "error", None) for event in result.all_events)
    return any(error.cls_name == dg.DagsterExecutionInterruptedError.__name__ for error in errors if error)


def _is_newcomer(project: Project, work: Work) -> bool:
    return work.dataset.kind == "cohort" and not (project.results / work.dataset.results_folder).exists()


def _job(project: Project) -> tuple[dg.JobDefinition, set[dg.AssetKey]]:
    from timescore_assets.definitions import project_definitions

    defs = project_definitions(project)
    return defs.resolve_job_def(history.JOB), {spec.key for spec in defs.resolve_all_asset_specs()}
