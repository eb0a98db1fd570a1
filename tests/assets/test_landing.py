import psutil
import yaml

from tests.assets.projects import cohort, command, dagster_runs, put, sql, wait_for, work_since
from tests.assets.served import serving

BROKEN = {
    "words": ("expression.tsv", "gene\ta\tb\nSIM00001\t1\toops\nSIM00002\t3\t4\n", "oops"),
    "settings": ("dataset.toml", 'basline = "control"', "Did you mean"),
    "species": (
        "expression.tsv",
        "gene\ta\tb\n" + "".join(f"unc-{n}\t{n}\t{2 * n}\n" for n in range(900)),
        "genes",
    ),
}


def test_eight_cohorts_at_once_of_which_three_are_broken(project):
    # The settings that release 0.1.0 gave a project, which know no lanes.
    settings = yaml.safe_load((project / "dagster.yaml").read_text())
    settings["concurrency"] = {"runs": {"max_concurrent_runs": 1}}
    (project / "dagster.yaml").write_text(yaml.safe_dump(settings))
    with serving(project) as served:
        before = len(dagster_runs(project))
        for seed in range(5):
            put(project, f"cohorts/sound{seed}", cohort(seed))
        for name, (file, text, _) in BROKEN.items():
            (project / "data/cohorts" / name).mkdir()
            (project / "data/cohorts" / name / file).write_text(text)
        ended = "FROM datasets WHERE kind = 'cohort' AND state IN ('fresh', 'failed')"
        wait_for(lambda: len(sql(project, ended)) == 9)
        served.settle()
        failures = served.graphql(
            """{runsOrError(filter: {statuses: [FAILURE]}) {... on Runs {results {eventConnection {events {
               ... on ExecutionStepFailureEvent {error {message}}}}}}}}"""
        )
        family = psutil.Process(served.process.pid).children(recursive=True)
        served.process.kill()
        wait_for(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))

    assert sql(project, "SELECT count(DISTINCT cohort) FROM scores WHERE cohort LIKE 'sound%'") == [(5,)]
    started = [name for name, _ in work_since(project, before)]
    assert len(started) == len(set(started)) == 8
    reasons = dict(sql(project, "SELECT name, detail FROM datasets WHERE state = 'failed'"))
    assert reasons.keys() == BROKEN.keys()
    for name, (_, _, said) in BROKEN.items():
        assert said in reasons[name]
        for shown in (str(failures), (project / "results/index.html").read_text()):
            assert said in shown
    assert command("status", "--project", project).stdout.count(" failed ") == 3
