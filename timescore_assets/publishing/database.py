"""`results/timescore.duckdb`, updated in a copy and swapped in, so that no reader is in the way."""

import glob
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

import duckdb
import polars as pl

from timescore_assets.project.names import fingerprint
from timescore_assets.store.cache import read_record, whole_folder
from timescore_assets.store.warehouse import duckdb_settings

DATABASE = "timescore.duckdb"
FORMAT_VERSION = 1
_STORAGE = {"default_block_size": "16384", "storage_compatibility_version": "v1.2.0"}  # the oldest reader

_SCORED = "cohort TEXT, reference TEXT, model_version BIGINT"
_MAPPED = "cohort TEXT, compendium TEXT, model_version BIGINT, contrast TEXT, signature TEXT"
_COMPOSED = "cohort TEXT, compendium TEXT, model_version BIGINT, sample_id TEXT"
_PROGRAMMES = "cohort TEXT, sample_id TEXT, programme TEXT, raised BOOLEAN, score DOUBLE, fold DOUBLE"
_PHYSIO = "score DOUBLE, effect DOUBLE, pvalue DOUBLE, padj DOUBLE"
_SCORES = """sample_id TEXT, observed_time DOUBLE, predicted_time DOUBLE, differentiation_score DOUBLE,
    squared_distance DOUBLE, nearest_time DOUBLE, lower DOUBLE, upper DOUBLE, status TEXT,
    genes_used BIGINT"""

# Each table's leading columns, which it has even when it has no rows. The steps' files add the rest.
TABLES = {
    "verdicts": """cohort TEXT, sample_id TEXT, verdict TEXT, reasons TEXT, identity TEXT, purity DOUBLE,
        pluripotent DOUBLE, reference TEXT, observed_time DOUBLE, predicted_time DOUBLE""",
    "findings": """cohort TEXT, sample_id TEXT, code TEXT, outcome TEXT, value DOUBLE, "limit" DOUBLE,
        message TEXT""",
    "markers": """cohort TEXT, sample_id TEXT, target TEXT, gene TEXT, role TEXT, amount DOUBLE,
        expected DOUBLE""",
    "stress": _PROGRAMMES,
    "germ_layers": _PROGRAMMES,
    "chromosomes": "cohort TEXT, sample_id TEXT, arm TEXT, change TEXT, share DOUBLE, detection_limit DOUBLE",
    "sex": "cohort TEXT, sample_id TEXT, sex TEXT, recorded_sex TEXT, y_level DOUBLE, xist DOUBLE",
    "batch_means": """cohort TEXT, cell_type TEXT, field TEXT, value TEXT, measure TEXT, mean DOUBLE,
        cultures BIGINT""",
    "identities": f"{_COMPOSED}, identity TEXT, purity DOUBLE, pluripotent DOUBLE",
    "composition": f"{_COMPOSED}, cell_type TEXT, fraction DOUBLE, lower DOUBLE, upper DOUBLE",
    "departures": "cohort TEXT, sample_id TEXT, gene TEXT, z DOUBLE, amount DOUBLE, usual DOUBLE",
    "checked_composition": "cohort TEXT, sample_id TEXT, cell_type TEXT, fraction DOUBLE",
    "standard_members": 'standard TEXT, sample_id TEXT, "group" TEXT, day DOUBLE, distance DOUBLE',
    "scores": f"{_SCORED}, {_SCORES}",
    "score_history": f"{_SCORED}, {_SCORES}",
    "possible_swaps": f"{_SCORED}, sample_id TEXT",
    "reference_ranking": "cohort TEXT, reference TEXT",
    "conditions": "cohort TEXT, condition TEXT, baseline TEXT, outcome TEXT, finding TEXT",
    "differences": "cohort TEXT, condition TEXT, baseline TEXT, kind TEXT, measure TEXT, outcome TEXT",
    "delay": f"{_SCORED}, contrast TEXT, lag DOUBLE, lower DOUBLE, upper DOUBLE",
    "delay_by_time": f"{_SCORED}, contrast TEXT, observed_time DOUBLE, lag DOUBLE",
    "delay_tissues": f"{_SCORED}, compendium TEXT, contrast TEXT, points_to TEXT",
    "delay_physioscores": f"{_SCORED}, compendium TEXT, contrast TEXT, signature TEXT, score DOUBLE",
    "physioscores": f"{_MAPPED}, {_PHYSIO}",
    "physioscore_history": f"{_MAPPED}, {_PHYSIO}",
    "drivers": f"{_MAPPED}, gene_id TEXT",
    "genes": "reference TEXT, gene_id TEXT, symbol TEXT",
    "timepoints": "reference TEXT, time DOUBLE",
    "folds": "reference TEXT, held_out TEXT",
    "held_out": f"reference TEXT, method TEXT, held_out TEXT, {_SCORES}",
    "held_out_labs": f"reference TEXT, method TEXT, held_out TEXT, {_SCORES}",
    "metrics": "reference TEXT, method TEXT",
    "error_by_time": "reference TEXT, method TEXT",
    "tissue_naming": "compendium TEXT, atlas TEXT, tissue TEXT, signature TEXT, score DOUBLE, agrees BOOLEAN",
}
# The large ones stay in their Parquet files.
VIEWS = {
    "deviating_genes": f"{_SCORED}, gene_id TEXT",
    "delay_genes": f"{_SCORED}, contrast TEXT, gene_id TEXT",
    "signatures": "compendium TEXT, signature TEXT, gene_id TEXT, value DOUBLE",
}
_SAMPLES = "kind TEXT, name TEXT, sample_id TEXT, fields STRUCT(key TEXT, value TEXT)[], total DOUBLE"
_CHUNK = "kind TEXT, name TEXT, chunk BIGINT"


@dataclass(frozen=True)
class Rows:
    """What one step gives to one table."""

    fingerprint: str  # the step's, which each row names
    file: str
    sha256: str


Select: TypeAlias = Callable[[Sequence[Rows]], str]
Held: TypeAlias = dict[str, list[str]]  # by step: the checksums of its file and of its columns


def update_database(
    folder: Path,
    rows: Mapping[str, Sequence[Rows]],
    raw: Mapping[str, Rows],
    catalogue: Mapping[str, pl.DataFrame],
) -> Path:
    """From the steps' tables, the raw GEO tables, and those that describe the project.

    `folder` keeps the last database with a record of what it holds, so only the difference is read.
    """
    design = fingerprint(version("timescore"), duckdb.__version__, TABLES, _SAMPLES)
    last = read_record(folder)
    before = last["tables"] if last.get("design") == design else {}
    sources: dict[str, tuple[Select, Sequence[Rows]]] = {
        **{name: (partial(_select, columns), rows.get(name, ())) for name, columns in TABLES.items()},
        "samples": (_samples, rows.get("samples", ())),
        **{f"raw.{_quoted(name)}": (_parquet, [one]) for name, one in raw.items()},
    }
    with whole_folder(folder) as (draft, record):
        if before:
            shutil.copyfile(folder / DATABASE, draft / DATABASE)
        with connected(draft / DATABASE) as database:
            database.execute("BEGIN; CREATE SCHEMA IF NOT EXISTS raw")
            for name in before.keys() - {*sources, *VIEWS}:
                database.execute(f"DROP TABLE {name}")
            held = {name: _update(database, name, *sources[name], before.get(name)) for name in sources}
            for name, table in catalogue.items():
                database.register("frame", table.to_arrow())
                database.execute(f"CREATE OR REPLACE TABLE {name} AS FROM frame")
            database.execute(
                f"CREATE OR REPLACE TABLE timescore AS SELECT {FORMAT_VERSION} AS format_version"
            )
            for name, columns in VIEWS.items():
                held[name] = _contents(parts := rows.get(name, ()), before.get(name, {}))
                view = _select(columns, parts, alike=len(_layouts(held[name])) == 1)
                database.execute(f"CREATE OR REPLACE VIEW {name} AS {view}")
            database.execute(f"CREATE OR REPLACE VIEW expression AS {_expression(rows)}; COMMIT; CHECKPOINT")
        record |= {"design": design, "tables": held}
    return folder / DATABASE


@contextmanager
def connected(file: Path, read_only: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with duckdb.connect(file, read_only, duckdb_settings() | _STORAGE) as database:
            yield database
    except duckdb.Error as error:
        raise OSError(f"results/{DATABASE} could not be written: {error}") from error


def _update(
    database: duckdb.DuckDBPyConnection, name: str, select: Select, parts: Sequence[Rows], old: Held | None
) -> Held:
    """A table's columns are those of all its files, so it is made anew if they would change."""
    now = _contents(parts, old or {})
    if now == old:
        return now
    kept = {step for step in now if old and old.get(step) == now[step]}
    if not (old and kept and _layouts(now) == _layouts(old)):
        database.execute(f"CREATE OR REPLACE TABLE {name} AS {select(parts)}")
        return now
    if gone := old.keys() - kept:
        database.execute(f"DELETE FROM {name} WHERE fingerprint IN ({', '.join(map(_literal, gone))})")
    if new := [part for part in parts if part.fingerprint not in kept]:
        database.execute(f"INSERT INTO {name} BY NAME {select(new)}")
    return now


def _contents(parts: Sequence[Rows], known: Held) -> Held:
    def described(part: Rows) -> list[str]:
        if (found := known.get(part.fingerprint)) and found[0] == part.sha256:
            return found
        with Path(part.file).open("rb") as file:
            return [part.sha256, fingerprint(repr(pl.read_parquet_schema(file)))]

    return {part.fingerprint: described(part) for part in parts}


def _layouts(held: Held) -> set[str]:
    return {layout for _, layout in held.values()}


def _samples(parts: Sequence[Rows]) -> str:
    columns = "kind, name, sample_id, map_from_entries(fields) AS fields, total, fingerprint"
    return f"SELECT {columns} FROM ({_select(_SAMPLES, parts)})"


def _expression(rows: Mapping[str, Sequence[Rows]]) -> str:
    values = _select(f'{_CHUNK}, sample_id TEXT, "values" DOUBLE[]', rows.get("chunk_values", ()), alike=True)
    genes = _select(f"{_CHUNK}, genes TEXT[]", rows.get("chunk_genes", ()), alike=True)
    return f"""SELECT kind, name, sample_id, gene_id, nullif(value, 'NaN') AS value
        FROM (SELECT kind, name, sample_id, unnest(genes) AS gene_id, unnest("values") AS value
              FROM ({values}) JOIN ({genes}) USING (kind, name, chunk))"""


def _select(columns: str, parts: Sequence[Rows], alike: bool = False) -> str:
    """Of files that are known to be `alike`, only the first is opened to learn the columns."""
    empty = f"SELECT unnest(NULL::STRUCT({columns}, fingerprint TEXT)) WHERE false"
    return f"FROM ({empty}) UNION ALL BY NAME {_parquet(parts, alike)}" if parts else empty


def _parquet(parts: Sequence[Rows], alike: bool = False) -> str:
    paths = ", ".join(_literal(glob.escape(part.file)) for part in parts)
    return f"FROM read_parquet([{paths}], union_by_name = {not alike}, hive_partitioning = false)"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
