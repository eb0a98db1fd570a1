from pathlib import Path

import pytest

from timescore_core import DelayOptions, FitOptions, MapOptions, ReadOptions, SignatureOptions, TimescoreError


def test_values_may_be_spelled_as_in_a_script():
    assert ReadOptions(platform="GPL96.tsv").platform == Path("GPL96.tsv")
    assert FitOptions(covariate="batch", only=["a=1"]) == FitOptions(covariate=("batch",), only=("a=1",))
    for options in (DelayOptions, MapOptions, SignatureOptions):
        assert options(baseline=0, only="line=H1") == options(baseline="0", only=("line=H1",))


@pytest.mark.parametrize(
    ("options", "name"),
    [(ReadOptions, "units"), (FitOptions, "method"), (DelayOptions, "time_unit"), (MapOptions, "transform")],
)
def test_an_unknown_choice_is_refused_with_the_known_ones(options, name):
    with pytest.raises(TimescoreError, match=f"'{name}' cannot be 'xyz'. Choose from: "):
        options(**{name: "xyz"})
