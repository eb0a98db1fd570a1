"""The database is updated, not rebuilt, and must come out the same."""

import random

import polars as pl
import pytest

from timescore_assets.publishing import database
from timescore_assets.publishing.database import Rows, connected, update_database
from timescore_core.files.own_files import file_sha256


@pytest.fixture(autouse=True)
def few_tables(monkeypatch):
    monkeypatch.setattr(database, "TABLES", {"scores": "cohort TEXT"})


def step(folder, number, **columns):
    file = folder / f"it's [{number}].parquet"
    pl.DataFrame({"cohort": [f"c{number}"] * 2, **columns, "fingerprint": f"f{number}"}).write_parquet(file)
    return Rows(f"f{number}", str(file), file_sha256(file))


def updated(folder, steps):
    """Each table's and view's columns, and its rows."""
    raw = {f"cohorts/{one.fingerprint}": one for one in steps[:2]}
    file = update_database(folder, {"scores": steps, "delay_genes": steps}, raw, {})
    with connected(file, read_only=True) as found:
        names = found.sql("SELECT table_schema, table_name FROM information_schema.tables").fetchall()
        tables = {name: found.sql(f'FROM {schema}."{name}"').pl() for schema, name in names}
    return {name: (dict(one.schema), one.sort(pl.all()).rows(named=True)) for name, one in tables.items()}


def test_after_any_changes_it_holds_what_a_new_one_would(tmp_path):
    chance, steps = random.Random(0), {}
    for turn in range(10):
        number, value = chance.randrange(5), chance.randrange(100)
        columns = chance.choices([{"x": value}, {"x": value + 0.5}, {"x": value, "own": "text"}], (4, 1, 1))
        steps[number] = step(tmp_path, number, **columns[0])
        if chance.random() < 0.4:
            del steps[chance.choice(sorted(steps))]
        found = updated(tmp_path / "kept", [*steps.values()])
        assert len(found["scores"][1]) == 2 * len(steps)
        assert found == updated(tmp_path / f"new{turn}", [*steps.values()])


def test_only_a_newcomer_is_read_unless_the_last_database_is_damaged(tmp_path):
    def total(steps):
        with connected(update_database(tmp_path / "kept", {"scores": steps}, {}, {}), True) as found:
            return found.sql("SELECT sum(x) FROM scores").fetchall()[0][0]

    steps = [step(tmp_path, number, x=number) for number in (1, 2)]
    assert total(steps[:1]) == 2
    step(tmp_path, 1, x=100)  # under its old checksum
    assert total(steps) == 6
    (tmp_path / "kept/timescore.duckdb").write_bytes(b"")
    assert total(steps) == 204
