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

LOCATION = {"repositoryLocationName": "timescore", "repositoryName": "__repository__"}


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
    printed: dict[str, str]  # each address, by its label

    def graphql(self, query, **variables):
        answer = json.loads(fetch(f"{self.dagster}/graphql", {"query": query, "variables": variables}))
        assert "errors" not in answer, answer
        return answer["data"]

    def has_said(self, text):
        return text in (self.root / "serve.log").read_text()

    def ticks(self):
        query = """query($s: InstigationSelector!) {
            instigationStateOrError(instigationSelector: $s) {... on InstigationState {ticks {status}}}}"""
        state = self.graphql(query, s=LOCATION | {"name": "data_landed"})["instigationStateOrError"]
        return [tick["status"] for tick in state.get("ticks", [])]

    @contextmanager
    def without_sensor(self):
        sensor = LOCATION | {"sensorName": "data_landed"}
        query = "query($s: SensorSelector!) {sensorOrError(sensorSelector: $s) {... on Sensor {id}}}"
        found = self.graphql(query, s=sensor)["sensorOrError"]
        self.graphql("mutation($id: String) {stopSensor(id: $id) {__typename}}", id=found["id"])
        try:
            yield
        finally:
            self.graphql(
                "mutation($s: SensorSelector!) {startSensor(sensorSelector: $s) {__typename}}", s=sensor
            )

    def launch(self, *parameters):
        """Gives the runs, once they have ended."""
        launch = """mutation($p: [ExecutionParams!]!) {launchMultipleRuns(executionParamsList: $p) {
            ... on LaunchMultipleRunsResult {launchMultipleRunsResult {
                __typename ... on LaunchRunSuccess {run {id}} ... on Error {message}}}}}"""
        answers = self.graphql(launch, p=parameters)["launchMultipleRuns"]["launchMultipleRunsResult"]
        assert all("run" in answer for answer in answers), answers
        wait_for(lambda: all(run.is_finished for run in dagster_runs(self.root)))
        return [run for run in dagster_runs(self.root) if {"id": run.run_id} in [a["run"] for a in answers]]

    def shown(self, cohort):
        """The metadata of each asset's latest result, or that it failed. Of the cohorts, only that one's."""
        query = """query($cohort: [String!]) {assetNodes {
            assetKey {path} isPartitioned
            assetPartitionStatuses {... on DefaultPartitionStatuses {failedPartitions}}
            whole: assetMaterializations(limit: 1) {...entries}
            part: assetMaterializations(limit: 1, partitions: $cohort) {...entries}}}
            fragment entries on MaterializationEvent {metadataEntries {
                label ... on TextMetadataEntry {value: text} ... on UrlMetadataEntry {value: url}}}"""
        shown = {}
        for node in self.graphql(query, cohort=[cohort])["assetNodes"]:
            key = "/".join(node["assetKey"]["path"])
            for event in node["part" if node["isPartitioned"] else "whole"]:
                shown[key] = {entry["label"]: entry.get("value") for entry in event["metadataEntries"]}
            if cohort in node["assetPartitionStatuses"].get("failedPartitions", ()):
                shown[key] = {"failed": True}
        return shown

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
        lines = [process.stdout.readline() for _ in range(3)]
        assert lines[0].startswith("Dagster"), (root / "serve.log").read_text()
        yield Served(
            root, process, *(f"http://127.0.0.1:{port}" for port in ports), dict(map(str.split, lines))
        )
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
