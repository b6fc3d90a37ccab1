"""What the end-to-end tests are written with. conftest.py makes fixtures of it."""

import pytest

pytest.register_assert_rewrite("harness.debug_info", "harness.saved")
pytest.register_assert_rewrite("harness.folded", "harness.profiler", "harness.sandbox",
                               "harness.tolerance", "harness.verifier")
