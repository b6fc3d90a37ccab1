"""The JDKs and the versions of Node.js that tests profile. tests/jits.mk fetches them."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.programs import BUILD, ROOT, WORKLOAD_SOURCES, output_of

CLASSES = BUILD / "workloads/java"
SCRIPTS = WORKLOAD_SOURCES / "node"
TYPESCRIPT = Path("/usr/share/nodejs/typescript/lib")


@dataclass(frozen=True)
class Runtime:
    name: str  # PACKAGE-VERSION, where the version of the machine's own is "system"

    @property
    def is_java(self):
        return self.name.startswith("openjdk")

    @property
    def is_own(self):
        return self.name.endswith("system")

    def tool(self, name):
        return Path(shutil.which(name)) if self.is_own else BUILD / f"jits/{self.name}/bin/{name}"

    def command(self, workload, *arguments, flags=()):
        """`workload` is written as Java would: its script is the same in lower case."""
        if self.is_java:
            return [self.tool("java"), "-XX:-UsePerfData", *flags, "-cp", CLASSES,
                    f"shop.{workload}", *arguments]
        return [self.tool("node"), *flags, SCRIPTS / f"{workload.lower()}.js", *arguments]

    def names_in(self, stack):
        """Of the workload's own frames, without their package, class or file."""
        pattern = r"shop\.[\w$]+\.(\S+)" if self.is_java else r"(\S+) \((\w+\.js|<anonymous>)\)"
        return tuple(found[1] for frame in stack if (found := re.fullmatch(pattern, frame)))

    def calls_from(self, function, stack):
        names = self.names_in(stack)
        return names[names.index(function):] if function in names else ()

    def through(self, folded, function):
        return folded.where(lambda stack: function in self.names_in(stack))


JAVA, NODE = Runtime("openjdk-system"), Runtime("nodejs-system")
WIDE = [Runtime(name) for name in re.search(
    r"CONDA_JITS := (.*)", (ROOT / "tests/jits.mk").read_text())[1].split()]
RUNTIMES = [JAVA, NODE, *(WIDE if os.environ.get("PROFILE_ALL_RUNTIMES") else [])]
JDKS = [runtime for runtime in RUNTIMES if runtime.is_java]
NODES = [runtime for runtime in RUNTIMES if not runtime.is_java]


def on(runtimes):
    return pytest.mark.parametrize("runtime", runtimes, ids=lambda runtime: runtime.name)


def is_whole(stack):
    return not {"[incomplete]", "[truncated]", "[unknown]"} & set(stack)


def mapped_file(pid, pattern):
    """The path of the first file with that name that a process has mapped, and where it starts."""
    found = re.search(rf"^(\w+)-.* (/\S*/(?:{pattern}))$", Path(f"/proc/{pid}/maps").read_text(),
                      re.M)
    return found and (Path(found[2]), int(found[1], 16))


def symbol_value(path, name, *options):
    return int(re.search(rf"^(\w+) . {name}$", output_of("nm", *options, path), re.M)[1], 16)


def pose_as_jdk_99(pid):
    library, start = mapped_file(pid, r"libjvm\.so")
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(start + symbol_value(library, "_ZN19Abstract_VM_Version17_vm_major_versionE"))
        memory.write(bytes([99]))


def odd_node(folder):
    """The command of a copy that claims to have compressed pointers."""
    program = NODE.tool("node").resolve()
    linked = re.search(r"=> (\S*libnode\S*)", output_of("ldd", program))
    copy = Path(shutil.copy(linked[1] if linked else program, folder))
    address = symbol_value(copy, "v8dbg_class_Script__source__Object", "-D")
    segments = re.findall(r"LOAD +(\w+) (\w+)", output_of("readelf", "-lW", copy))
    offset, start = max(((int(a, 16), int(b, 16)) for a, b in segments if int(b, 16) <= address))
    with open(copy, "r+b") as file:
        file.seek(address - start + offset)
        file.write(bytes([4]))
    return ["env", f"LD_LIBRARY_PATH={folder}", program] if linked else [copy]
