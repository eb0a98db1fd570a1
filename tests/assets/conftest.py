import shutil

import pytest


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A project that has been run. Even reading opens its stores, so each worker has a copy of its own."""
    from tests.assets.projects import built_project, run

    root = shutil.copytree(built_project(), tmp_path_factory.mktemp("built") / "project")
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
