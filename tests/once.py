"""What is made once for all tests of one run, by whichever process asks first."""

import os
import shutil
from pathlib import Path

from filelock import FileLock


def once(name, make):
    """`make` fills the folder where it stays, since projects and environments know their own paths."""
    folder = Path(os.environ["TIMESCORE_TEST_FITS"], name)
    with FileLock(f"{folder}.lock"):
        if not (done := Path(f"{folder}.done")).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            done.touch()
    return folder
