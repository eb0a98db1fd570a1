import pytest

from timescore_core.physiospace.compendia.building import build_compendium
from timescore_core.simulate import simulate_atlas, simulate_course


@pytest.fixture(scope="session")
def atlas():
    return simulate_atlas()


@pytest.fixture(scope="session")
def tissues(atlas):
    return build_compendium(atlas)


@pytest.fixture(scope="session")
def course():
    return simulate_course(lines=9, times=(0, 4, 12))
