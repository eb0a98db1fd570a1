import shutil

import pytest


@pytest.fixture(scope="session")
def built():
    """A project that has been run. Tests take a copy of it."""
    from tests.assets.projects import built_project

    return built_project()


@pytest.fixture(scope="session")
def demo():
    """What `timescore demo` makes. Tests only read it."""
    from tests.assets.projects import demo_project

    return demo_project()


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")
