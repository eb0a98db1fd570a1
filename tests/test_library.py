import timescore_core


def test_every_exported_name_is_the_thing_of_that_name():
    assert [
        getattr(timescore_core, name).__name__ for name in timescore_core.__all__
    ] == timescore_core.__all__
