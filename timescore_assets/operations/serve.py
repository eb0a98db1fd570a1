"""`timescore serve`: Dagster and MLflow on loopback, with the asset graph kept in step with `data/`."""

import json
import signal
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from tempfile import TemporaryDirectory

from timescore_assets.graph import Model
from timescore_assets.names import one_line
from timescore_assets.operations.processes import Servers, require_free, servers
from timescore_assets.plan import Plan
from timescore_assets.project import PROJECT_VARIABLE, Project
from timescore_assets.publishing import publish, published_states
from timescore_assets.resources.instance import close_abandoned_runs, match_partitions, open_instance
from timescore_assets.resources.links import (
    HOST,
    MLFLOW_PORT_VARIABLE,
    TRAINING_VIEW,
    has_own_ui,
    mlflow_address,
)
from timescore_assets.resources.tracking import artifact_root, connected, tracking_uri
from timescore_core.errors import TimescoreError

_LOADED = "... on Workspace { locationEntries { locationOrLoadError { __typename } } }"
_RELOAD = json.dumps({"query": f"mutation {{ reloadWorkspace {{ {_LOADED} }} }}"})


def serve_project(project: Project, port: int, mlflow_port: int) -> None:
    """Returns on Ctrl-C, SIGTERM or a closed terminal."""
    if project.is_locked("serve"):
        raise TimescoreError(f"{project.root} is being served already.")
    if port == mlflow_port:
        raise TimescoreError("Dagster and MLflow need a port each. Choose with --port and --mlflow-port.")
    require_free(port, "--port")
    if not has_own_ui(project):
        require_free(mlflow_port, "--mlflow-port")
    for interruption in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(interruption, signal.default_int_handler)
    with project.locked("serve"), open_instance(project) as instance, TemporaryDirectory() as scratch:
        close_abandoned_runs(instance, of_commands=False)
        match_partitions(instance, Plan(project).names("cohort"))
        with suppress(KeyboardInterrupt), servers(project.state / "logs") as started:
            _supervise(project, started, port, mlflow_port, scratch)
        close_abandoned_runs(instance, of_commands=False)
    print("Stopped.", file=sys.stderr)


def _supervise(project: Project, started: Servers, port: int, mlflow_port: int, scratch: str) -> None:
    loaded = Plan(project).models
    publish(project)
    _start_dagster(project, started, port, mlflow_port, scratch)
    with connected(project):  # the store is made once, here, and not by two servers at a time
        if not has_own_ui(project):
            _start_mlflow(project, started, mlflow_port, scratch)
    while not (_answer(port, "/server_info") and (has_own_ui(project) or _answer(mlflow_port, "/health"))):
        started.require_running()
        time.sleep(0.5)
    mlflow = mlflow_address(project) if has_own_ui(project) else f"http://{HOST}:{mlflow_port}"
    print(f"Dagster  http://{HOST}:{port}\nMLflow   {mlflow}/#/experiments{TRAINING_VIEW}", flush=True)
    print(f"Watching {project.data}. Ctrl-C stops.", file=sys.stderr)
    _follow(project, started, port, loaded)


def _follow(project: Project, started: Servers, port: int, loaded: list[Model] | None) -> None:
    """Reload the asset graph when it no longer matches `data/`, and say what becomes of each data set."""
    said: set[str] = set()
    while True:
        time.sleep(1)
        started.require_running()
        try:
            present = Plan(Project.open(project.root)).models
            if present != loaded:
                _reload(project, port)
            loaded, lines = present, published_states(project)
        except (TimescoreError, OSError) as error:
            loaded, lines = None, [f"Error: Results are not kept up to date until this is mended. {error}"]
        for line in (line for line in lines if line not in said):
            print(one_line(line), file=sys.stderr)
        said = set(lines) or said


def _reload(project: Project, port: int) -> None:
    if b"RepositoryLocation" not in (_answer(port, "/graphql", _RELOAD) or b""):
        raise TimescoreError(f"Dagster could not load the assets. See {project.state / 'logs/dagster.log'}.")


def _start_dagster(project: Project, started: Servers, port: int, mlflow_port: int, scratch: str) -> None:
    command = [sys.executable, "-P", "-m", "dagster", "dev", "--host", HOST, "--port", str(port)]
    command += ["--workspace", str(project.configuration("workspace.yaml")), "--log-level", "warning"]
    environment = {
        "DAGSTER_HOME": str(project.dagster_home),
        PROJECT_VARIABLE: str(project.root),
        MLFLOW_PORT_VARIABLE: str(mlflow_port),
        "TMPDIR": scratch,
    }
    started.start("dagster", command, project.dagster_home, environment)


def _start_mlflow(project: Project, started: Servers, port: int, scratch: str) -> None:
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--no-serve-artifacts", "--default-artifact-root", artifact_root(project)]
    environment = {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(project),  # not an argument, where any user could read it
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_ENABLE_ASSISTANT_SANDBOX": "true",  # or its Assistant runs commands here for any local client
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "TMPDIR": scratch,
    }
    started.start("mlflow", command, project.dagster_home, environment)


def _answer(port: int, path: str, body: str | None = None) -> bytes | None:
    connection = HTTPConnection(HOST, port, timeout=120)
    try:
        connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.read() if response.status == 200 else None
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()
