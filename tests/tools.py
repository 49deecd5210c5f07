"""Other programs that tests drive."""

import os
import shutil

import pytest


def give_up(reason):
    """A test that lacks a tool skips, except in CI, which installs them all."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require(program):
    if not shutil.which(program):
        give_up(f"needs {program}")
