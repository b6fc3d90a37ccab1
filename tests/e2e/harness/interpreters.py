"""The Rubies, PHPs and Perls that tests profile. tests/interpreters.mk fetches them."""

import os
import re
from dataclasses import dataclass

import pytest

from harness.programs import BUILD, ROOT, WORKLOAD_SOURCES
from harness.python import LOADER, MULTIARCH

FOLDER = BUILD / "interpreters"
ENDINGS = {"ruby": "rb", "php": "php", "perl": "pl"}
PHP_APIS = {"7.4": "20190902", "8.4": "20240924"}


@dataclass(frozen=True)
class Interpreter:
    name: str  # SOURCE-LANGUAGE-VERSION
    has_jit: bool = False

    @property
    def source(self):
        return self.name.split("-")[0]

    @property
    def language(self):
        return self.name.split("-")[1]

    @property
    def version(self):
        return self.name.split("-")[2]

    @property
    def is_of_suite(self):
        return self.source in ("bullseye", "trixie")

    @property
    def root(self):
        return FOLDER / (self.source if self.is_of_suite else self.name)

    @property
    def program(self):
        if self.source == "system":
            return f"/usr/bin/{self.language}"
        if not self.is_of_suite:
            return self.root / "bin" / self.language
        return self.root / "usr/bin" / (self.language + self.version * (self.language != "perl"))

    @property
    def command(self):
        """That of another suite needs its own libraries; of a newer one, its C library too."""
        if not self.is_of_suite:
            return [self.program, *self.flags]
        libraries = [self.root / "usr/lib" / MULTIARCH, self.root / "lib" / MULTIARCH]
        loader = next(path / LOADER for path in libraries if (path / LOADER).exists())
        return [loader, "--library-path", ":".join(map(str, libraries)), self.program, *self.flags]

    @property
    def flags(self):
        lib = self.root / "usr/lib"
        if self.language == "ruby":
            return ["--disable-gems", *["--yjit"] * self.has_jit]
        if self.language == "perl":
            return [f"-I{folder}" for folder in (lib / MULTIARCH / "perl" / self.version,
                                                 lib.parent / "share/perl" / self.version)
                    if self.is_of_suite]
        folder = f"{lib}/php/{PHP_APIS[self.version]}/" if self.is_of_suite else ""
        settings = [*[f"zend_extension={folder}opcache.so"] * (self.version != "8.5"),
                    "opcache.enable_cli=1", "opcache.file_update_protection=0",
                    "opcache.jit=tracing", "opcache.jit_buffer_size=16M"] * self.has_jit
        return ["-n", *["-dextension=ffi"] * (self.source == "system"),
                *(f"-d{setting}" for setting in settings)]

    def script(self, name):
        return WORKLOAD_SOURCES / self.language / f"{name}.{ENDINGS[self.language]}"

    def function(self, name):
        """How one reads that a workload defines outside any class."""
        return {"ruby": "Object#", "php": "", "perl": "main::"}[self.language] + name

    def functions(self, *names):
        return tuple(map(self.function, names))

    @property
    def main(self):
        return "{main}" if self.language == "php" else "<main>"

    def __str__(self):
        return self.name + "-jit" * self.has_jit


RUBY, PHP, PERL = USUAL = [Interpreter(f"system-{name}")
                           for name in ("ruby-3.1", "php-8.2", "perl-5.36")]
WIDE = [Interpreter(name) for name in (
    "bullseye-php-7.4", "bullseye-perl-5.32", "trixie-ruby-3.3", "trixie-php-8.4",
    "trixie-perl-5.40", "plain-perl-5.40", "threaded-php-8.4",
    *(f"conda-{name}" for name in re.search(
        r"CONDA_INTERPRETERS := (.*)", (ROOT / "tests/interpreters.mk").read_text())[1].split()))]
INTERPRETERS = USUAL + (WIDE if os.environ.get("PROFILE_ALL_RUNTIMES") else [])
# The other builds have none.
WITH_JIT = [Interpreter(each.name, has_jit=True) for each in INTERPRETERS if each.name in (
    "system-ruby-3.1", "conda-ruby-3.3", "conda-ruby-3.4", "conda-ruby-4.0", "system-php-8.2",
    "conda-php-8.0", "conda-php-8.1", "trixie-php-8.4", "conda-php-8.5")]


def on(interpreters, language=None):
    return pytest.mark.parametrize("interpreter", [
        each for each in interpreters if language in (None, each.language)], ids=str)


def is_script(frame):
    return bool(re.search(r" \(.*(\.(rb|php|p[lm]|c)|>|eval \d+\)|eval\(\)'d code)(:\d+)?\)$",
                          frame))


def script_of(stack):
    return tuple(frame for frame in stack if is_script(frame))


def names_in(stack):
    """Those of its script frames, without their files."""
    return tuple(re.sub(r" \((?!\d+ levels).*", "", frame) for frame in script_of(stack))


def through_function(folded, name):
    return folded.where(lambda stack: name in names_in(stack))
