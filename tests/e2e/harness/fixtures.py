"""Where a test starts its processes. tests/conftest.py gives these to all tests."""

import contextlib
from pathlib import Path

import pytest

from harness.profiler import Profiler
from harness.programs import workload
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


@pytest.fixture
def small_disk(namespace, tmp_path):
    """A folder on a tmpfs, as the namespace sees it and as we do."""
    folder = tmp_path / "disk"
    folder.mkdir()
    namespace.run("mount", "-t", "tmpfs", "-o", "size=4m", "small", folder)
    return folder, Path(f"/proc/{namespace.start_gated(workload('spin'), 0).pid}/root{folder}")
