import pytest

from timescore_assets.project.settings import read_settings, write_settings
from timescore_core.errors import TimescoreError

CLEAN = "units = 'counts'\npattern = '(?P<day>\\d+)'\nmin_cpm = 2.5\nonly = ['a=b']\n"
EXPECTED = {"units": "counts", "pattern": r"(?P<day>\d+)", "min_cpm": 2.5, "only": ("a=b",)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("dataset.toml", ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode()),
        ("dataset.toml", CLEAN.replace("\n", "\r").encode()),
        ("dataset.toml", ("# 5 µM\n" + CLEAN).encode("cp1252")),
        (
            "dataset.toml",
            CLEAN.replace("units = 'counts'", "Units = 'Counts'").replace("min_", "min-").encode(),
        ),
        ("dataset.toml", CLEAN.replace("2.5", "'2.5'").replace("['a=b']", "'a=b'").encode()),
        ("Dataset.TOML", CLEAN.encode()),
        ("dataset.toml.txt", CLEAN.encode()),
    ],
)
def test_every_form_gives_the_clean_files_settings(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_settings(tmp_path, "reference") == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("unit = 'log'", "Did you mean 'units'"),
        ("units = counts", "units = counts.*straight quotes"),
        ("units = \u201clog\u201d", "straight quotes"),
        ('pattern = "(?P<day>\\d+)"', "single quotes"),
        ('tx2gene = "maps\\table.tsv"', "single quotes"),
        ("pattern = '(.+)'", "named groups"),
        ("units = 'tpm'", "'counts', 'linear' or 'log'"),
        ("samples = ''", "Give it a value"),
        ("min_cpm = true", "not a yes-or-no"),
        ("min_cpm = 1\nmin-cpm = 2", "set twice"),
        ("geo = 'GSM1'", "series accession"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, text, cause):
    (tmp_path / "dataset.toml").write_bytes(text.encode())
    with pytest.raises(TimescoreError, match=f"dataset.toml.*{cause}"):
        read_settings(tmp_path, "reference")


def test_written_settings_read_back_with_paths_beside_the_file(tmp_path):
    write_settings(tmp_path, EXPECTED | {"samples": "sheet.csv"})
    assert read_settings(tmp_path) == EXPECTED | {"samples": tmp_path / "sheet.csv"}
