"""Runs each cmocka program, as built plainly and with the sanitizers."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.mark.parametrize("variant", ["plain", "sanitized"])
@pytest.mark.parametrize("name", sorted(source.stem for source in HERE.glob("test_*.c")))
def test_unit_program_passes(name, variant, build_dir, record_property):
    folder = build_dir if variant == "plain" else build_dir / variant
    result = subprocess.run([folder / "tests/unit" / name], cwd=HERE.parent.parent, timeout=300,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace")
    started = len(re.findall(r"\[ RUN +\]", result.stdout))
    passed = len(re.findall(r"\[ +OK \]", result.stdout))
    if result.returncode or not passed or passed != started:
        pytest.fail(f"status {result.returncode}\n{result.stdout}", pytrace=False)
    record_property("cases", passed)
