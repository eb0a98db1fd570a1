"""Dagster's SQLite storage, with the same files. Its own opens one and compiles the SQL for every query."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

from dagster._core.storage.event_log import SqliteEventLogStorage  # as Dagster's manual names them
from dagster._core.storage.runs import SqliteRunStorage
from sqlalchemy import Connection, Engine, NullPool, create_engine

Transaction: TypeAlias = AbstractContextManager[Connection]
_PATIENCE = 30  # seconds, for another writer


def storage_settings(home: Path) -> dict[str, Any]:
    """For `dagster.yaml`, with the folders that Dagster would choose."""
    places = {"run_storage": (Runs, "history"), "event_log_storage": (Events, "history/runs")}
    return {
        key: {"module": __name__, "class": cls.__name__, "config": {"base_dir": str(home / folder)}}
        for key, (cls, folder) in places.items()
    }


class Runs(SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls.from_local(inst_data=inst_data, **config_value)

    @cached_property
    def runs_engine(self) -> Engine:
        return _engine_of(super().connect)

    def connect(self) -> Transaction:  # type: ignore[override]
        return self.runs_engine.begin()

    def dispose(self) -> None:
        self.runs_engine.dispose()
        super().dispose()


class Events(SqliteEventLogStorage):
    latest_run: tuple[str | None, Engine] | None = None

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @cached_property
    def index_engine(self) -> Engine:
        return _engine_of(super().index_connection)

    def index_connection(self) -> Transaction:
        return self.index_engine.begin()

    def run_connection(self, run_id: str | None = None) -> Transaction:
        """It is closed after each use, which is when a run's page learns of new events."""
        latest, connect = self.latest_run, super().run_connection
        if not latest or latest[0] != run_id:
            latest = self.latest_run = run_id, _engine_of(lambda: connect(run_id), poolclass=NullPool)
        return latest[1].begin()

    def dispose(self) -> None:
        self.index_engine.dispose()
        super().dispose()


def _engine_of(connect: Callable[[], Transaction], **options: Any) -> Engine:
    """Dagster's own first connection makes the tables."""
    with connect() as connection:
        return create_engine(connection.engine.url, connect_args={"timeout": _PATIENCE}, **options)
