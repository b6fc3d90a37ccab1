"""Debian 13 on arm64: pages of 16 KiB, and libraries that sign their return addresses."""

from checks import arm64_frames, compiled, core, python
from checks.suite import Suite


class TestDebian13(core.Checks, python.Checks, arm64_frames.Checks, compiled.Checks, Suite):
    kernel, timeout = "6.12-arm64-16k", 1800
    root, jdk = "arm64-trixie-jits", "/usr/lib/jvm/java-21-openjdk-arm64"
