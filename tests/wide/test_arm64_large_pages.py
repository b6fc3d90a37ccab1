"""Debian 13 on arm64: pages of 16 KiB, and libraries that sign their return addresses."""

from checks import compiled, core, python
from checks.suite import Suite, counting_instructions

KERNEL = "6.12-arm64-16k"


class TestCore(core.Checks, python.Checks, Suite):
    kernel = KERNEL


class TestRuntimes(compiled.Checks, Suite):
    kernel, cpus, emulator, timeout = KERNEL, 1, counting_instructions(2), 1200
    root, jdk = "arm64-trixie-jits", "/usr/lib/jvm/java-21-openjdk-arm64"
