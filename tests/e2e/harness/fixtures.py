"""Where a test starts its processes. tests/conftest.py gives these to all tests."""

import contextlib

import pytest

from harness.profiler import Profiler
from harness.sandbox import Namespace, Sandbox


@pytest.fixture
def host():
    """Starts processes beside the test run."""
    with contextlib.closing(Sandbox()) as sandbox:
        yield sandbox


@pytest.fixture
def namespace():
    """Starts processes in PID and mount namespaces of this test's own."""
    with contextlib.closing(Namespace()) as sandbox:
        yield sandbox


@pytest.fixture
def profiler(host, tmp_path):
    """The profiler in `host`, where it needs a target."""
    return Profiler(host, tmp_path)
