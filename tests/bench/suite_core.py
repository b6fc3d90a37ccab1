"""The cost of a run, and how it grows: with time, threads and distinct stacks."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from contest import BCC, CHEAP_PEERS, COLD, WARM, Contest, Run, in_turn
from holdings import bpf_timing
from measure import children_of, scratch_folder
from programs import Recording, profile, running, workload
from samplers import PERF_DWARF, PERF_FP, sample_with_profile
from table import COUNT, MEGABYTES, PERCENT, SECONDS, TIMES, Figure, Row, Unit, above, at_most
from workloads import SOURCES, Running, program, redis

THREADS = 10_000
PROCESSES = 2_000
CHURN_FORKS = 20_000
CHURN_THREADS = 100_000
UNTIL_KILLED = 3600
SCALE = 10
ROUNDS_PER_RUN = 2
FINE_SECONDS = Unit(" s", 1, 3)
# A stray sample may pin a file that the other run never reached.
DESCRIPTORS_OF_A_FILE = 5

# For 2 s of many_stacks, these rates find about 1,100 and 11,500 of its stacks.
FEW_STACKS_HZ, MANY_STACKS_HZ = 570, 9999


def python(runs: int) -> Iterator[Row]:
    busy = partial(program, "/usr/bin/python3", SOURCES / "words.py")
    with bpf_timing():
        # A round takes us against bcc, whose figures are as short and as noisy as ours.
        contest = Contest(busy, seconds=10).hold(
            [*[COLD, WARM, BCC] * ROUNDS_PER_RUN * runs, *CHEAP_PEERS * runs])
    yield from contest.rows("-d 10 -p on python3: time beyond the 10 s",
                            lambda run: run.wall_seconds - 10, SECONDS, at_most(0.25))
    yield from contest.rows("  own CPU", lambda run: run.cpu_seconds, FINE_SECONDS)
    for cache, limit in (WARM, 0.75), (COLD, 1.25):
        yield Row(f"    against bcc, {cache}",
                  contest.against(cache, BCC, lambda run: run.cpu_seconds), at_most(limit))
    yield from contest.rows("  time in BPF", lambda run: run.bpf_seconds or None, FINE_SECONDS)
    yield from contest.rows("  peak RSS", lambda run: run.peak_rss_bytes, MEGABYTES, at_most(24e6),
                            at_most(32e6))
    yield from contest.rows("  memory", lambda run: run.memory_bytes, MEGABYTES, at_most(32e6))
    yield from contest.failure_rows()
    short = Contest(busy, seconds=10 // SCALE).hold(in_turn(runs, peers=()))
    yield from growth("a tenth of the time", short.runs[WARM], contest.runs[WARM], 2, 1.25)


def many_threads(runs: int) -> Iterator[Row]:
    def hold(threads: int, turns: list[str]) -> Contest:
        with running(workload("many_threads", threads, UNTIL_KILLED)) as pid:
            return Contest(lambda: nullcontext(Running([pid])), seconds=1).hold(turns)

    single = hold(0, in_turn(1, peers=())).runs[WARM][0].steps[0]
    contest = hold(THREADS, in_turn(runs))
    yield from one_second(f"-d 1 -p on {THREADS:,} threads", contest, 1.25)
    yield from contest.rows("  descriptors, against one thread",
                            lambda run: run.steps[0].descriptors, COUNT,
                            at_most(single.descriptors + DESCRIPTORS_OF_A_FILE))
    yield from contest.rows("  buffers, against one thread",
                            lambda run: run.steps[0].buffers, COUNT, at_most(single.buffers))


def many_processes(runs: int) -> Iterator[Row]:
    """bpftrace has no way to name so many targets."""
    with namespace_of(PROCESSES) as subject:
        contest = Contest(lambda: nullcontext(subject), seconds=1)
        contest.hold(in_turn(runs, peers=(PERF_FP, PERF_DWARF)))
    yield from one_second(f"-d 1 on {PROCESSES:,} processes", contest, 1.5)


@contextmanager
def namespace_of(processes: int) -> Iterator[Running]:
    """One process is busy and the others sleep. All end with the first."""
    script = f'for _ in $(seq {processes - 1}); do sleep {UNTIL_KILLED} & done; exec "$@"'
    with running(["unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", script, "sh",
                  *workload("many_threads", 0, UNTIL_KILLED)]) as unshare:
        first, = children_of(unshare)
        yield Running([first, *children_of(first)], fills_namespace=True)


def one_second(title: str, contest: Contest, limit: float) -> Iterator[Row]:
    yield from contest.rows(f"{title}: time", lambda run: run.wall_seconds, SECONDS, at_most(limit))
    yield from contest.rows("  own CPU", lambda run: run.cpu_seconds, SECONDS)
    yield from contest.rows("  memory", lambda run: run.memory_bytes, MEGABYTES)
    yield from contest.failure_rows()


def distinct_stacks(runs: int) -> Iterator[Row]:
    with scratch_folder() as scratch:
        def record(frequency: int) -> tuple[Run, int]:
            folded = scratch / "stacks.folded"
            recording = profile("-F", str(frequency), "-o", str(folded), "--",
                                *workload("many_stacks", 2), cache=scratch)
            return Run([recording.cost]), len(folded.read_text().splitlines())

        record(FEW_STACKS_HZ)  # Fills the cache.
        few, few_stacks = zip(*(record(FEW_STACKS_HZ) for _ in range(runs)))
        many, many_stacks = zip(*(record(MANY_STACKS_HZ) for _ in range(runs)))
    less, more = Figure(few_stacks, COUNT), Figure(many_stacks, COUNT)
    yield Row("Distinct stacks in 2 s", more)
    yield from growth(f"{COUNT.show(less.median)} stacks", [*few], [*many], 3, 2)


def growth(baseline: str, small: list[Run], large: list[Run], most_cpu: float,
           most_memory: float) -> Iterator[Row]:
    cpu = Figure((run.cpu_seconds for run in small), SECONDS).median
    size = Figure((run.memory_bytes for run in small), MEGABYTES).median
    yield Row(f"  own CPU, against {baseline}",
              Figure((run.cpu_seconds / cpu for run in large), TIMES), at_most(most_cpu))
    yield Row(f"  memory, against {baseline}",
              Figure((run.memory_bytes / size for run in large), TIMES), at_most(most_memory))


def churn(runs: int) -> Iterator[Row]:
    def record(divisor: int) -> list[Recording]:
        command = workload("churn", CHURN_FORKS // divisor, CHURN_THREADS // divisor)
        return [profile("--", *command) for _ in range(runs)]

    tenth, full = record(10), record(1)
    yield Row(f"{CHURN_FORKS:,} forks, {CHURN_THREADS:,} threads: memory", memory(full))
    baseline = memory(tenth).median
    yield Row("  more than with a tenth of them",
              Figure((run.memory_bytes - baseline for run in full), MEGABYTES), at_most(4e6))
    yield Row("  own CPU", Figure((run.cost.cpu_seconds for run in full), SECONDS))
    for kind in ("processes", "threads"):
        worst = max(run.stats[f"tracked_{kind}"] for run in full)
        yield Row(f"  {kind} still tracked, at worst", Figure([worst], COUNT), at_most(0))


def steady(runs: int) -> Iterator[Row]:
    stats = [sample_with_profile(redis, 10).recording.stats for _ in range(runs)]
    silent = (1 - run["samples_sent"] / run["samples"] for run in stats)
    yield Row("10 s of redis at 999 Hz: samples that send nothing", Figure(silent, PERCENT),
              above(0.95))


def memory(recordings: list[Recording]) -> Figure:
    return Figure((run.memory_bytes for run in recordings), MEGABYTES)


PARTS = {
    "python": python,
    "threads": many_threads,
    "processes": many_processes,
    "stacks": distinct_stacks,
    "churn": churn,
    "steady": steady,
}
