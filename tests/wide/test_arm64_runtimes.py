"""Debian 12's programs and runtimes on arm64. Each guest takes minutes, so each has its own file."""

from checks import compiled, programs, python
from checks.suite import Suite


class TestDebian12(python.Checks, programs.Checks, compiled.Checks, Suite):
    kernel, timeout = "6.1-arm64", 1800
    root, jdk = "arm64-jits", "/usr/lib/jvm/java-17-openjdk-arm64"
