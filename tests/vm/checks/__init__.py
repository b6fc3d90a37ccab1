"""What is checked in a guest. Each module has scenarios for its shell, and tests of the results."""

import pkgutil

import pytest

pytest.register_assert_rewrite(*(f"checks.{module.name}"
                                 for module in pkgutil.iter_modules(__path__)))
