"""Replacing an output: what a kill, a full disk and the file's mode come to."""

import errno
import itertools
from pathlib import Path

import polars as pl
import pytest

from timescore_core.files.own_files import LISTS, OwnFiles, write_file
from timescore_core.files.storage import save_model, staged, to_tsv


def mode(path):
    return path.stat().st_mode & 0o777


def test_a_replaced_file_keeps_its_mode(tmp_path):
    table, report = tmp_path / "table.tsv", OwnFiles(tmp_path / "heart", "reference report")
    write_file(table, b"old")
    report.write({"report.html": b"old"}, key="report.html")
    (state := tmp_path / "state").write_text("old")
    modes = {table: 0o600, report.folder / "report.html": 0o640, state: 0o660}
    for path, chosen in modes.items():
        path.chmod(chosen)
    write_file(table, b"new")
    save_model(report.folder, "reference", {"reference.json": b"{}"})
    assert not (report.folder / "report.html").exists()
    report.write({"report.html": b"new"}, key="report.html")
    with staged(state) as draft:
        draft.write_text("new")
    assert {path: (mode(path), path.read_text()) for path in modes} == {
        p: (m, "new") for p, m in modes.items()
    }


def test_a_result_that_was_edited_passes_its_mode_on(tmp_path):
    own, path = OwnFiles(tmp_path, "results"), tmp_path / "scores.tsv"
    own.write({path.name: b"ours"})
    path.write_text("edited")
    path.chmod(0o600)
    (copy,) = own.keep_edits()
    own.write({path.name: b"ours"})
    assert mode(path) == mode(copy) == 0o600


def test_wherever_a_replacement_is_cut_short_one_batchs_files_are_left(tmp_path, monkeypatch):
    def batch(name, *figures):
        return {file: f"{name} {file}".encode() for file in ("report.html", *figures)}

    def cut(act):
        def counted(*arguments, **options):
            if next(countdown) == 0:
                raise KeyboardInterrupt
            return act(*arguments, **options)

        return counted

    old, new = (
        batch("old", "figures/a", "figures/b", "figures/c"),
        batch("new", "figures/b", "figures/c", "d"),
    )
    for moment in itertools.count():
        own, countdown = OwnFiles(tmp_path / str(moment), "cohort report"), itertools.count(moment, -1)
        own.write(old, key="report.html")
        with monkeypatch.context() as patch:
            for name in ("replace", "unlink"):
                patch.setattr(Path, name, cut(getattr(Path, name)))
            try:
                own.write(new, key="report.html")
                break
            except KeyboardInterrupt:
                pass
        files = (path for path in own.folder.rglob("*") if path.is_file() and LISTS not in path.parts)
        left = {path.relative_to(own.folder).as_posix(): path.read_bytes() for path in files}
        assert left.items() <= old.items() or left.items() <= new.items()
        assert "report.html" not in left or left in (old, new)
        own.write(new, key="report.html")
        assert own.intact() == list(new)
    assert moment >= len(old) + len(new)


def test_a_full_disk_is_reported_with_the_users_path_and_costs_no_earlier_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_file(table := tmp_path / "table.tsv", b"old")
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match="No space") as written:
        write_file(table, b"new")
    with pytest.raises(OSError, match="No space") as drafted, staged(table) as draft:
        draft.write_bytes(b"new")
    assert written.value.filename == drafted.value.filename == str(table) and table.read_text() == "old"


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({"=n": [1, -2]}, "'=n\n1\n-2\n"),
        ({"^a.*$": ["=1", None], "n": [1, 2], "ab": ["-3", "@x"]}, "^a.*$\tn\tab\n'=1\t1\t-3\n\t2\t'@x\n"),
        ({"a": pl.Series([], dtype=pl.String)}, "a\n"),
    ],
)
def test_a_table_of_any_shape_is_written_with_its_text_defused(columns, text):
    assert to_tsv(pl.DataFrame(columns)).decode() == text
