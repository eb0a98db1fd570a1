"""Projects and the catalogue keep a result while its fingerprint stands, so other results need another."""

import json

import pytest

from tests.assets.recorded import ENTRY, RECORD, all_results, record, unrecorded, unversioned
from timescore_assets.defs.groups import GROUPS

SCORES = "cohort batch: timing_scores_on_heart"


def test_results_change_only_with_their_fingerprints(tmp_path):
    recorded, present = json.loads(RECORD.read_text()), all_results(tmp_path)
    if advice := unversioned(recorded, present) or unrecorded(recorded, present):
        pytest.fail(advice, pytrace=False)


def test_the_record_has_every_asset():
    steps = (name for name in json.loads(RECORD.read_text()) if not name.startswith(ENTRY))
    recorded = {(name.split()[0], name.split()[-1].split("_on_")[0]) for name in steps}
    assert recorded == {(group.kind, asset.name) for group in GROUPS for asset in group.assets}


def test_other_results_are_recorded_only_under_another_fingerprint(tmp_path):
    recorded, changed, path = (
        json.loads(RECORD.read_text()),
        json.loads(RECORD.read_text()),
        tmp_path / "record",
    )
    record(recorded, path)
    changed[SCORES]["scores.parquet"][2] *= 1.001
    with pytest.raises(SystemExit, match="raise code_version"):
        record(changed, path)
    assert json.loads(path.read_text()) == recorded
    changed[SCORES]["fingerprint"] = "another"
    assert "-m tests.assets.recorded" in unrecorded(recorded, changed)
    record(changed, path)
    assert json.loads(path.read_text()) == changed
