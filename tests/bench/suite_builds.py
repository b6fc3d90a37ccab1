"""Whole stacks of builds, whose processes are many and end soon after their first sample."""

from collections.abc import Iterator
from functools import partial

from samplers import Workload, judge_peers, sample_with_profile
from stacks import whole_share
from table import COUNT, PERCENT, Figure, Row, at_least, at_most
from workloads import COMPILES, compile_loop, linux_build


def build(title: str, workload: Workload, _runs: int) -> Iterator[Row]:
    ours = sample_with_profile(workload)
    yield Row(f"{title}: whole", Figure([whole_share(ours.stacks)], PERCENT), at_least(0.98),
              judge_peers(whole_share, workload))
    yield Row("  samples and records lost", Figure([ours.lost], COUNT), at_most(0))
    yield Row("  unwound in the kernel", Figure([ours.kernel_share], PERCENT))


PARTS = {
    "compiles": partial(build, f"{COMPILES} short compiles", compile_loop),
    "linux": partial(build, "Linux 6.1, make -j2 mm/ kernel/sched/",
                     partial(linux_build, "mm/", "kernel/sched/")),
}
