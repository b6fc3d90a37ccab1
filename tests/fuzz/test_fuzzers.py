"""A short pass of each fuzzer: the same mutations of the same seeds, every time."""

import re
import subprocess
from pathlib import Path

import pytest

TARGETS = sorted(source.stem for source in Path(__file__).parent.glob("fuzz_*.c"))
RUNS = {"fuzz_profiles": 2000, "fuzz_code": 1000}
USUAL_RUNS = 5000


@pytest.mark.parametrize("name", TARGETS)
def test_fuzzer_finds_nothing(name, build_dir, tmp_path):
    program = build_dir / "sanitized/tests/fuzz" / name
    runs = RUNS.get(name, USUAL_RUNS)
    # Compared values include addresses, and reloading goes by the clock: both vary between runs.
    command = [program, "-seed=1", f"-runs={runs}", "-use_cmp=0", "-reload=0", "-timeout=120",
               f"-artifact_prefix={program}.", tmp_path, f"{program}.seeds"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace")
    if result.returncode:
        pytest.fail(result.stdout[-8000:], pytrace=False)
    assert re.search(rf"^#{runs}\tDONE", result.stdout, re.MULTILINE)
    assert any(tmp_path.iterdir()), "no mutation reached new code"
