"""`timescore serve`, as a process."""

import json
import signal
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from tests.assets.projects import PATIENCE, TIMESCORE, dagster_runs, sql, wait_for


def free_ports(count):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


def fetch(url, body=None):
    request = Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        return response.read()


@dataclass
class Served:
    root: Path
    process: subprocess.Popen
    dagster: str
    mlflow: str

    def graphql(self, query, **variables):
        answer = json.loads(fetch(f"{self.dagster}/graphql", {"query": query, "variables": variables}))
        assert "errors" not in answer, answer
        return answer["data"]

    def has_said(self, text):
        return text in (self.root / "serve.log").read_text()

    def ticks(self):
        selector = (
            '{repositoryLocationName: "timescore", repositoryName: "__repository__", name: "data_landed"}'
        )
        query = (
            "{instigationStateOrError(instigationSelector: %s) {... on InstigationState {ticks {status}}}}"
        )
        state = self.graphql(query % selector)["instigationStateOrError"]
        return [tick["status"] for tick in state.get("ticks", [])]

    def settle(self):
        """Wait until nothing is stale or running, and the sensor has twice more found nothing to start."""
        wait_for(lambda: not sql(self.root, "FROM datasets WHERE state = 'stale'"))
        wait_for(lambda: all(run.is_finished for run in dagster_runs(self.root)))
        skipped = self.ticks().count("SKIPPED")
        wait_for(lambda: self.ticks().count("SKIPPED") >= skipped + 2)


@contextmanager
def serving(root, env=None):
    ports = free_ports(2)
    command = [TIMESCORE, "serve", "--project", root, "--port", str(ports[0]), "--mlflow-port", str(ports[1])]
    with (root / "serve.log").open("w") as log:
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, text=True, env=env, start_new_session=True
        )
    try:
        assert process.stdout.readline().startswith("Dagster"), (root / "serve.log").read_text()
        yield Served(root, process, *(f"http://127.0.0.1:{port}" for port in ports))
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
