"""Each kernel has a file of its own, so that they run side by side."""

import pytest

from checks import core, python
from checks.suite import Suite


@pytest.mark.long
class TestLinux(core.Checks, python.Checks, Suite):
    kernel = "6.12"
