"""Two ways onto a server: one file, and the unit. That of the image is in tests/wide/."""

import re

import pytest

import guest
from checks import service
from checks.suite import Suite
from harness.programs import BUILD


@pytest.mark.parametrize("kernel, folder, seconds", [
    ("6.1", "static", 10),
    pytest.param("6.1-arm64", "static-arm64", 2, marks=pytest.mark.long),
])
def test_one_file_profiles_a_machine_that_has_only_busybox(kernel, folder, seconds):
    result = guest.run(kernel, f"dd if=/dev/zero bs=1M | sha256sum & ./profile -d {seconds}",
                       copy=[BUILD / folder / "profile"])
    print(result.stdout)

    assert (result.status, result.stderr) == (0, "")
    assert re.search(r"%.* sha256sum ", result.stdout) and "[kernel]" in result.stdout
    assert "0 lost" in result.stdout


@pytest.mark.long
class TestService(service.Checks, Suite):
    kernel, timeout = "6.1", 130
