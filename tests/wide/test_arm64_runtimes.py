"""Debian 12's programs and runtimes on arm64."""

from checks import compiled, programs, python
from checks.suite import Suite, counting_instructions


class TestPrograms(python.Checks, programs.Checks, Suite):
    kernel = "6.1-arm64"


class TestRuntimes(compiled.Checks, Suite):
    kernel, cpus, emulator, timeout = "6.1-arm64", 1, counting_instructions(2), 1200
    root, jdk = "arm64-jits", "/usr/lib/jvm/java-17-openjdk-arm64"
