import contextlib

import pytest

from harness.sandbox import Namespace


@pytest.fixture
def namespace():
    with contextlib.closing(Namespace()) as sandbox:
        yield sandbox
