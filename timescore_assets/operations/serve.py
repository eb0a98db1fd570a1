"""`timescore serve`: Dagster, MLflow and the results on loopback, kept in step with `data/`."""

import json
import signal
import sys
import sysconfig
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from timescore_assets.defs.groups import plan_of
from timescore_assets.defs.instance import close_abandoned_runs, match_plan, open_instance
from timescore_assets.operations.pages import serving_pages
from timescore_assets.operations.processes import Servers, is_free, servers
from timescore_assets.project.addresses import HOST, PORTS_FILE, Addresses, is_server
from timescore_assets.project.layout import PROJECT_VARIABLE, Project
from timescore_assets.project.names import one_line
from timescore_assets.project.state_files import is_locked, locked, read_json, write_json
from timescore_assets.publishing.mlflow_links import link_from_mlflow
from timescore_assets.publishing.results import MEMORY, publish
from timescore_assets.registry.embedded import ARTIFACTS
from timescore_assets.registry.models import Registry
from timescore_core.errors import TimescoreError

_LOADED = "... on WorkspaceLocationEntry { locationOrLoadError { __typename } }"
_RELOAD = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "timescore") {{ {_LOADED} }} }}'


def serve_project(project: Project, port: int, mlflow_port: int) -> None:
    """Returns on Ctrl-C, SIGTERM or a closed terminal."""
    if sys.platform == "win32":  # the servers are stopped as a POSIX process group
        raise TimescoreError("'serve' needs Linux or macOS. On Windows, use WSL, or 'timescore run'.")
    if is_locked(project.state, "serve"):
        raise TimescoreError(f"{project.root} is being served already.")
    if port == mlflow_port:
        raise TimescoreError("Dagster and MLflow need a port each. Choose with --port and --mlflow-port.")
    ports = {port: "--port"}
    ports |= {} if is_server(project.config.mlflow_uri) else {mlflow_port: "--mlflow-port"}
    if busy := [number for number in ports if not is_free(number)]:
        raise TimescoreError(f"Port {busy[0]} is busy. Choose another with {ports[busy[0]]}.")
    for interruption in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(interruption, signal.default_int_handler)
    wanted = project.config.results_port
    with (
        locked(project.state, "serve"),
        open_instance(project) as instance,
        TemporaryDirectory() as scratch,
        serving_pages(project.results, wanted if wanted not in ports and is_free(wanted) else 0) as pages,
    ):
        write_json(project.state / PORTS_FILE, {"ports": [port, mlflow_port, pages]})
        close_abandoned_runs(instance, of_commands=False)
        match_plan(instance, plan := publish(plan_of(project)).plan)
        for model in plan.models:
            link_from_mlflow(plan, model)  # with the ports of this server
        with suppress(KeyboardInterrupt), servers(project.state / "logs") as started:
            _start(project, plan.registry, started, port, mlflow_port, Path(scratch))
            _follow(project, started, port, plan.keys)
        close_abandoned_runs(instance, of_commands=False)
    print("Stopped.", file=sys.stderr)


def _start(
    project: Project, registry: Registry, started: Servers, port: int, mlflow_port: int, scratch: Path
) -> None:
    """Dagster's web server and daemon share one code server, which can be reloaded."""
    home, python, quiet = project.state / "dagster", [sys.executable, "-P", "-m"], ["--log-level", "warning"]
    environment = {"DAGSTER_HOME": str(home), PROJECT_VARIABLE: str(project.root), "TMPDIR": str(scratch)}
    socket, workspace = str(scratch / "code"), scratch / "workspace.yaml"
    write_json(workspace, {"load_from": [{"grpc_server": {"socket": socket, "location_name": "timescore"}}]})
    code = ["dagster", "code-server", "start", "--socket", socket, "-m", "timescore_assets.definitions"]
    started.start("code", [*python, *code, "--use-python-environment-entry-point", *quiet], home, environment)
    experiment = registry.experiment("references")  # the store is made here, and not by two servers at a time
    if not is_server(registry.uri):
        mlflow = ["mlflow", "server", "--host", HOST, "--port", str(mlflow_port), "--workers", "1"]
        mlflow += ["--no-serve-artifacts", "--default-artifact-root", (registry.home / ARTIFACTS).as_uri()]
        mlflow += ["--app-name", "timescore"]
        settings = {
            "MLFLOW_BACKEND_STORE_URI": registry.tracking_uri,  # any user could read an argument
            "MLFLOW_ENABLE_AI_GATEWAY": "false",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        started.start("mlflow", [*python, *mlflow], home, environment | settings)
    started.wait_for(Path(socket).exists)
    ui = [*python, "timescore_assets.operations.dagster_ui", str(workspace), str(port)]
    started.start("dagster-webserver", ui, home, environment)
    daemon = [
        str(Path(sysconfig.get_path("scripts"), "dagster-daemon")),
        "run",
        "--workspace",
        str(workspace),
    ]
    started.start("dagster-daemon", [*daemon, *quiet], home, environment)
    started.wait_for(
        lambda: _answer(port, "/server_info") and (is_server(registry.uri) or _answer(mlflow_port, "/health"))
    )
    found = Addresses.of(project)
    print(f"Dagster  {found.dagster}\nMLflow   {found.runs(experiment)}\nResults  {found.page()}", flush=True)
    print(f"Watching {project.data}. Ctrl-C stops.", file=sys.stderr)


def _follow(project: Project, started: Servers, port: int, loaded: object) -> None:
    """Reload the asset graph when it no longer matches `data/`, and say what becomes of each data set."""
    said: set[str] = set()
    while True:
        time.sleep(1)
        started.require_running()
        try:
            present = plan_of(Project.open(project.root)).keys
            if present != loaded and b"RepositoryLocation" not in (_answer(port, "/graphql", _RELOAD) or b""):
                raise TimescoreError(f"Dagster could not load the assets. See {started.logs / 'code.log'}.")
            loaded, lines = present, read_json(project.state / MEMORY).get("states", [])
        except (TimescoreError, OSError) as error:
            loaded, lines = None, [f"Error: Results are not kept up to date until this is mended. {error}"]
        for line in (line for line in lines if line not in said):
            print(one_line(line), file=sys.stderr)
        said = set(lines) or said


def _answer(port: int, path: str, query: str | None = None) -> bytes | None:
    connection, body = HTTPConnection(HOST, port, timeout=120), query and json.dumps({"query": query})
    try:
        connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.read() if response.status == 200 else None
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()
