import shutil

import pytest


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A project that has been run. Tests take a copy of it."""
    from tests.assets.projects import new_project, run

    root = new_project(tmp_path_factory.mktemp("built"))
    run(root)
    return root


@pytest.fixture(scope="session")
def demo():
    """What `timescore demo` makes. Tests only read it."""
    from tests.assets.projects import demo_project

    return demo_project()


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")
