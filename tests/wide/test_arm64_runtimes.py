"""Debian 12's programs and runtimes on arm64, and Debian 13's interpreters."""

from checks import compiled, interpreters, programs, python
from checks.suite import Suite, counting_instructions


class TestPrograms(python.Checks, programs.Checks, Suite):
    kernel = "6.1-arm64"


class TestRuntimes(compiled.Checks, Suite):
    kernel, cpus, emulator, timeout = "6.1-arm64", 1, counting_instructions(2), 1200
    root, jdk = "arm64-jits", "/usr/lib/jvm/java-17-openjdk-arm64"


class TestInterpreters(interpreters.Checks, Suite):
    kernel, cpus, emulator, timeout = "6.1-arm64", 1, counting_instructions(2), 1200
    root, commands = "arm64-interpreters", "ruby=ruby3.1 php=php8.2"


class TestNewerInterpreters(TestInterpreters):
    root, commands = "arm64-trixie-interpreters", "ruby=ruby3.3 php=php8.4"
