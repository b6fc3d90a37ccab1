"""Real programs at work. Each workload is a context manager that gives a subject to sample.

Servers listen only on a socket in a private folder, or in a network of their own.
"""

import functools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import MeasurementError, children_of, measure, scratch_folder
from programs import BUILD

SOURCES = Path(__file__).resolve().parent / "sources"
WORKLOADS = SOURCES.parents[1] / "workloads"
BUILT = BUILD / "bench"
DATA = Path(os.environ.get("BENCH_DATA") or BUILD / "bench-data").resolve()

LINUX = "linux-source-6.1"
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
UNPRIVILEGED = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
START_SECONDS = 30
COMPILES = 30
WEB_SERVICES = {"/usr/bin/python3": "service.py", "java": "Service.java", "node": "service.js"}
JIT_SECONDS = 20


@dataclass(frozen=True)
class Running:
    """Processes that are at work already, to attach to."""

    pids: list[int]
    fills_namespace: bool = False  # They are all that there is in a PID namespace.

    @property
    def pid_list(self) -> str:
        return ",".join(map(str, self.pids))


@dataclass(frozen=True)
class Command:
    """Work that ends by itself, for the profiler to start."""

    words: list[str]


Subject = Running | Command


@functools.cache
def cc1() -> Path:
    return Path(subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip())


@contextmanager
def command(*words: str | Path) -> Iterator[Command]:
    yield Command(list(map(str, words)))


@contextmanager
def program(*words: str | Path, stop: signal.Signals = signal.SIGKILL) -> Iterator[Running]:
    """Keep a program running. It may end by itself, but not fail."""
    null = subprocess.DEVNULL
    with subprocess.Popen(words, stdin=null, stdout=null, stderr=null) as process:
        try:
            yield Running([process.pid])
            if process.poll():
                raise MeasurementError(f"{words[0]} fails: status {process.returncode}")
        finally:
            process.send_signal(stop)


@contextmanager
def xz() -> Iterator[Running]:
    # Small blocks keep both threads busy.
    with program("/usr/bin/xz", "-T2", "--block-size=4MiB", "--stdout", *[cc1()] * 100) as running:
        yield running


@contextmanager
def zstd() -> Iterator[Running]:
    """Literals are what its assembly decodes, and a fast level leaves most."""
    with scratch_folder() as folder:
        measure(["/usr/bin/zstd", "-q", "-1", cc1(), "-o", folder / "packed"])
        with program("/usr/bin/zstd", "-qt", *[folder / "packed"] * 1000) as running:
            yield running


@contextmanager
def rustc() -> Iterator[Command]:
    """The first in PATH, since Debian 12's is too old to have frames of half a megabyte."""
    root = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    loop = 'for _ in $(seq 8); do "$0" -O --emit obj -o "$1" "$2" || exit; done'
    with scratch_folder() as folder:
        yield Command(["sh", "-c", loop, f"{root}/bin/rustc", str(folder / "words.o"),
                       str(SOURCES / "words.rs")])


@contextmanager
def openssl() -> Iterator[Running]:
    """Seven phases of a second: two hashes, a cipher, and signing and verifying in two ways.

    It must outlast the 6 s of a recording, because perf fails if its target ends first.
    """
    with program("/usr/bin/openssl", "speed", "-seconds", "1", "-bytes", "16384",
                 "-evp", "aes-256-gcm", "sha256", "sha512", "rsa2048", "ecdsap256") as running:
        yield running


@contextmanager
def redis() -> Iterator[Running]:
    with scratch_folder() as folder:
        socket = folder / "socket"
        with program("/usr/bin/redis-server", "--port", "0", "--unixsocket", socket,
                     "--dir", folder, "--save", "") as server:
            _retry("redis-cli", "-s", socket, "ping")
            with program("redis-benchmark", "-s", socket, "-l", "-P", "16", "-r", "100000",
                         "-t", "set,get,incr,lpush,lpop,sadd,hset,zadd"):
                yield server


@contextmanager
def postgres() -> Iterator[Running]:
    with scratch_folder() as folder:
        shutil.chown(folder, "nobody")
        as_owner = (*UNPRIVILEGED, "env", "--chdir", folder)
        pgbench = (POSTGRES / "pgbench", "--host", folder, "--username", "nobody", "postgres")
        measure([*as_owner, POSTGRES / "initdb", "--no-sync", "--no-locale", "data"])
        # SIGQUIT makes the server end its children at once, and wait for them.
        with program(*as_owner, POSTGRES / "postgres", "-D", "data", "-k", folder, "-h", "", "-F",
                     stop=signal.SIGQUIT) as server:
            _retry(*pgbench, "--initialize", "--scale", "2")
            with program(*pgbench, "--client", "2", "--time", "3600"):
                time.sleep(0.5)  # For the clients to connect.
                pid, = server.pids
                yield Running([pid, *children_of(pid)])


@contextmanager
def web_services() -> Iterator[None]:
    """One job in Python, Java and Node.js, each under load. For a part that is isolated()."""
    with ExitStack() as stack:
        for port, (runtime, source) in enumerate(WEB_SERVICES.items(), 8000):
            stack.enter_context(program(runtime, SOURCES / source, str(port)))
            url = f"http://127.0.0.1:{port}/orders?count=200"
            _retry("curl", "--fail", url)
            stack.enter_context(program("wrk", "-t1", "-c2", "-d1h", url))
        time.sleep(JIT_SECONDS)
        yield


@contextmanager
def compile_loop() -> Iterator[Command]:
    """Compiles of about 0.2 s each."""
    loop = f'for _ in $(seq {COMPILES}); do gcc -O2 -c -o "$0" "$1" || exit; done'
    with scratch_folder() as folder:
        source = folder / "unit.c"
        source.write_text("".join(
            f"long f{i}(const long *a, long n) {{ long s = {i}; "
            f"while (n--) s += a[n] % {i + 3} ? a[n] * s : s / {i + 2}; return s; }}\n"
            for i in range(18)
        ))
        yield Command(["sh", "-c", loop, str(folder / "unit.o"), str(source)])


@contextmanager
def linux_build(*goals: str) -> Iterator[Command]:
    """Build in a tree that has seen `make defconfig` and nothing else."""
    configured = _configured_linux()
    with scratch_folder() as folder:
        output = shutil.copytree(configured, folder / "linux", symlinks=True)
        yield Command([*_make_linux(output), "-j2", *goals])


def _make_linux(output: Path) -> list[str]:
    # The flags and variables of `make bench` must not reach this make.
    return ["env", "-i", "PATH=/usr/bin:/bin", "make", "-C", str(DATA / LINUX), f"O={output}"]


def _configured_linux() -> Path:
    """Unpack and configure once. A step that is cut short leaves nothing that counts as done."""
    DATA.mkdir(parents=True, exist_ok=True)
    if not (DATA / LINUX).exists():
        with tempfile.TemporaryDirectory(dir=DATA) as partial:
            measure(["tar", "-C", partial, "-xf", f"/usr/src/{LINUX}.tar.xz"])
            Path(partial, LINUX).rename(DATA / LINUX)
    configured = DATA / f"{LINUX}-defconfig"
    if not (configured / ".config").exists():
        measure([*_make_linux(configured), "defconfig"])
    return configured


def _retry(*client: str | Path) -> None:
    """Run a client as soon as its server answers."""
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            measure(client)
            return
        except MeasurementError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
