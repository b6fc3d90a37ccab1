"""What the tests of all languages share."""

from harness.folded import Folded
from harness.sandbox import wait_until


def await_interpreter(run):
    """Until the kernel has the description of one, which it returns, and the walker too."""
    def is_published():
        # That of a JVM's library has no loop, and is of no use by itself.
        runtimes = {code: description for code, description in run.read_map("runtimes").items()
                    if any(description[8:16])}
        return set(runtimes) & set(run.read_map("files")) and runtimes

    return wait_until(is_published, "the interpreter to be described")


def attach_warm(profiler, target, *options, **keywords):
    """Attaches to a workload in warm_up(), and lets it go on once its interpreter is known."""
    pid = target.inner_pid if profiler.sandbox.is_isolated else target.pid
    run = profiler.attach(*options, "-p", pid, **keywords)
    run.runtimes = await_interpreter(run)
    target.release()
    return run


def in_order(stack, *frames):
    remaining = iter(stack)
    return all(frame in remaining for frame in frames)


def assert_nearly_all(folded: Folded, predicate, fewest=50):
    """A sample may fall into the few instructions in which a frame is half made."""
    others = folded.where(lambda stack: not predicate(stack))
    assert folded.total >= fewest, f"only {folded.total} samples"
    assert others.total <= 2 + 0.01 * folded.total, f"not so in:\n{others!r}"


def losses(run):
    """But for those before the interpreter was known."""
    return {cause: count for cause, count in run.stats["script_frames_lost_by_cause"].items()
            if count and cause != "runtime_too_late"}
