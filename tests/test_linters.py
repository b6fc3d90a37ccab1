"""The linters of tests.mk, so that they count in the totals."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.mark.parametrize("linter", ["format", "tidy", "flake8", "mypy", "shell", "eslint"])
def test_linter_finds_nothing(linter, build_dir):
    command = ["make", f"-j{os.cpu_count()}", "--keep-going", "--output-sync", "--silent",
               f"BUILD={os.path.relpath(build_dir, ROOT)}", f"lint-{linter}"]
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            text=True)
    if result.returncode:
        pytest.fail(result.stdout, pytrace=False)
