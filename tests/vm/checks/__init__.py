"""What is checked in a guest. Each module has scenarios for its shell, and tests of the results."""

import pytest

pytest.register_assert_rewrite("checks.core", "checks.machine", "checks.restrictions",
                               "checks.recording")
