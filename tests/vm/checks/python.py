"""Python's frames, whose walker each kernel's verifier judges in its own way."""

from harness.python import through_function

# All that the interpreter needs to start.
ENCODINGS = [f"{name}.py" for name in ("__init__", "aliases", "utf_8")]
SOURCE = """
import time
def key(item):
    end = time.thread_time() + 1
    while time.thread_time() < end: sum(range(2000))
def sorts(): sorted([0], key=key)
def naps():
    for _ in range(10): time.sleep(0.5)
"""
RUN = f"env PYTHONHOME=/tmp/python PYTHONUTF8=1 python3.11 -S -c '{SOURCE}"

SCENARIOS = {
    "python": f"""
        mkdir -p /tmp/python/lib/python3.11/encodings
        mv {" ".join(ENCODINGS)} /tmp/python/lib/python3.11/encodings
        record python -F 199 --frames script -- {RUN}sorts(); sorts()'
    """,
    "python_waits": f"record python_waits --off-cpu --frames script -- {RUN}naps()'",
}


def files(suite, _folder):
    return suite.installed("usr/bin/python3.11",
                           *(f"usr/lib/python3.11/encodings/{name}" for name in ENCODINGS))


class Checks:
    def test_samples_have_their_python_frames(self, recordings):
        keyed = through_function(recordings["python"].folded, "key")

        assert {stack[1:] for stack in keyed} \
            == {("<module> (<string>)", "sorts (<string>)", "key (<string>)")}

    def test_waits_have_their_python_frames(self, recordings):
        waits = recordings["python_waits"]

        # An emulated loader may take several naps to get ready for the interpreter.
        assert through_function(waits.folded, "naps").total > 900_000, waits.folded
