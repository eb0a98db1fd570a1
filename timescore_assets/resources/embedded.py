"""MLflow's embedded SQLite store, opened directly, because importing MLflow takes seconds."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

DATABASE = "mlflow.db"
ARTIFACTS = "artifacts"
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def embedded_uri(home: Path) -> str:
    return "sqlite:///" + str(home / DATABASE).replace("%", "%25").replace("?", "%3F")


def query(home: Path, *statements: str) -> list[list[Any]]:
    """The rows of each statement, all from one moment. A store that does not exist yet has none."""
    if not (home / DATABASE).exists():
        return [[] for _ in statements]
    with _opened(home) as database:
        database.execute("BEGIN")
        return [database.execute(statement).fetchall() for statement in statements]


def repoint_artifacts(home: Path) -> None:
    """MLflow stores absolute paths, so a copied project would load the original's models."""
    new = (home / ARTIFACTS).as_uri()
    for (location,) in query(home, "SELECT artifact_location FROM experiments WHERE experiment_id = 0")[0]:
        old = location.rpartition("/")[0]
        if old == new:
            return
        with _opened(home) as database:
            for table, column in _PATH_COLUMNS:
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": f"{old}/", "new": f"{new}/"},
                )


@contextmanager
def _opened(home: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(home / DATABASE, timeout=60)) as database, database:
            yield database
    except sqlite3.Error as error:
        raise OSError(f"{home / DATABASE}: {error}") from error
