"""How soon a resize by the stock Java client shows in getContainerStatuses.

grow          allocate until granted, then take the token to the node
shrink        allocate until granted; the ResourceManager tells the node
shrink+token  the same, but take the token to the node too, which spares stock a heartbeat
"""

import math
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools import cluster, hadoop

ROUNDS = 100
SOURCES = [
    Path(__file__).with_name("Latency.java"),
    *(cluster.ROOT / f"tests/interop/java/{name}.java" for name in ("Await", "Client", "Master")),
]
CLUSTERS = {
    "elastane": cluster.ELASTANE,
    "stock": cluster.STOCK,
    "tuned": (*cluster.STOCK, "--tuned"),
}

Timings = Mapping[str, Sequence[float]]  # Milliseconds, by step.


def measure(command: Sequence[str]) -> Timings:
    class_path = hadoop.client_class_path(SOURCES)
    with (
        tempfile.TemporaryDirectory(prefix="elastane-bench-") as directory,
        cluster.running(command, Path(directory), "--memory", "4g") as running,
    ):
        print(running.ready_line, file=sys.stderr)
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
        client = hadoop.java(f"{directory}:{class_path}", quiet, "Latency", str(ROUNDS))
        output = subprocess.check_output(client, text=True)

    timings = defaultdict(list)
    for line in output.splitlines():
        step, nanoseconds = line.split()
        timings[step].append(int(nanoseconds) / 1e6)
    return timings


def p99(samples: Sequence[float]) -> float:
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def report(results: Mapping[str, Timings]) -> float:
    """Prints the table, and returns the lowest ratio of medians against tuned stock."""
    print(f"{'step':14}{'cluster':10}{'median ms':>10}{'p99 ms':>10}{'x median':>10}{'x p99':>10}")
    ratios = []
    for step, ours in results["elastane"].items():
        for name, timings in results.items():
            median, tail = statistics.median(timings[step]), p99(timings[step])
            ratio = median / statistics.median(ours)
            print(f"{step:14}{name:10}{median:10.2f}{tail:10.2f}", end="")
            print(f"{ratio:10.1f}{tail / p99(ours):10.1f}" if name != "elastane" else "")
            if name == "tuned":
                ratios.append(ratio)
    return min(ratios)


def run() -> float:
    print(__doc__)
    print(f"{ROUNDS} of each on one cluster at a time; x is how many times sooner Elastane is.\n")
    return report({name: measure(command) for name, command in CLUSTERS.items()})
