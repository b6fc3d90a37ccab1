import contextlib

import pytest

from harness.profiler import Profiler
from harness.sandbox import Namespace, Sandbox


@pytest.fixture
def namespace():
    with contextlib.closing(Namespace()) as sandbox:
        yield sandbox


@pytest.fixture
def host():
    with contextlib.closing(Sandbox()) as sandbox:
        yield sandbox


@pytest.fixture
def profiler(host, tmp_path):
    return Profiler(host, tmp_path)
