"""The Dagster resource that brings `results/` up to date when a run ends, however it ends."""

from collections.abc import Iterator
from dataclasses import dataclass

import dagster as dg

from timescore_assets.project import Project
from timescore_assets.publishing import publish


@dataclass(frozen=True)
class Warehouse:
    project: Project
    publishing: bool  # false in `timescore run`, which publishes once for many runs

    def refresh(self) -> None:
        if self.publishing:
            publish(self.project)


def warehouse_resource(project: Project, publishing: bool) -> dg.ResourceDefinition:
    @dg.resource(description="results/timescore.duckdb, and the files beside it.")
    def warehouse() -> Iterator[Warehouse]:
        opened = Warehouse(project, publishing)
        try:
            yield opened
        finally:
            opened.refresh()

    return warehouse
