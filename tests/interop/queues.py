"""One description of a cluster's queues, put in force on Elastane or on stock Hadoop.

A tree is a dictionary in the form of the `queues` of queues.yaml.
"""

import getpass
import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools import cluster, hadoop
from tools.stock.settings import write_xml

SOURCES = sorted(Path(__file__).with_name("java").glob("*.java"))

# The one node holds 24 containers of the usual size.
SLOT_MB = 256
SHAPE = ["--memory", f"{24 * SLOT_MB}m", "--vcores", "24"]
LICENCE, LICENCES = "example.com/licence", 2
GRACE_MS = 1000

CAPACITY = "yarn.scheduler.capacity."
NODE_RESOURCE = "yarn.nodemanager.resource-type."
PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption."
CALCULATORS = {"dominant": "DominantResourceCalculator", "memory": "DefaultResourceCalculator"}
STOCK_KEYS = {
    "capacity": "capacity",
    "maximum": "maximum-capacity",
    "order": "ordering-policy",
    "user-limit-factor": "user-limit-factor",
    "user-minimum-share": "minimum-user-limit-percent",
}


@dataclass(frozen=True)
class Policy:
    """The settings that take a restart."""

    share_by: str = "dominant"
    preempts: bool = False
    # Even unused, a scarce named resource loosens stock's user limits, so not every test has one.
    has_licences: bool = False


def walk(tree, parent="root"):
    for name, queue in tree.items():
        yield f"{parent}.{name}", queue
        yield from walk(queue.get("queues", {}), f"{parent}.{name}")


class Side:
    def __init__(self, directory, policy):
        self.directory = directory
        self.policy = policy

    @contextmanager
    def running(self, tree):
        self.write(tree)
        if self.policy.has_licences:
            write_xml(self.directory / "resource-types.xml", {"yarn.resource-types": LICENCE})
            write_xml(self.directory / "node-resources.xml", {NODE_RESOURCE + LICENCE: LICENCES})
        options = (f"--set={key}={value}" for key, value in self.settings().items())
        with cluster.running(self.command, self.directory, *SHAPE, *options):
            yield self

    def java(self, *arguments):
        """Runs a stock client, and returns its output."""
        command = hadoop.java(
            f"{self.directory}:{hadoop.client_class_path(SOURCES)}",
            "-XX:TieredStopAtLevel=1",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
            f"-Denforcement={self.name}",
            *arguments,
        )
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=900)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def refresh(self, tree):
        self.write(tree)
        self.java("org.apache.hadoop.yarn.client.cli.RMAdminCLI", "-refreshQueues")


class Elastane(Side):
    name, command = "elastane", cluster.ELASTANE

    def settings(self):
        licences = {"rmd.resources": LICENCE, "nmd.resources": f"{LICENCE}={LICENCES}"}
        return {
            "rmd.share-by": self.policy.share_by,
            "rmd.preemption-enabled": str(self.policy.preempts).lower(),
            "rmd.preemption-grace": f"{GRACE_MS}ms",
            "rmd.proxy-users": getpass.getuser(),
            **(licences if self.policy.has_licences else {}),
        }

    def write(self, tree):
        (self.directory / "queues.yaml").write_text(json.dumps({"queues": tree}, indent=2))


class Stock(Side):
    name, command = "stock", cluster.STOCK
    paths = frozenset()

    def settings(self):
        return {
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 10,
            "yarn.cluster.max-application-priority": 100,
            # For this long after its start, stock does not hold an ask to the largest node.
            "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 0,
            "yarn.resourcemanager.scheduler.monitor.enable": str(self.policy.preempts).lower(),
            PREEMPTION + "monitoring_interval": 250,
            PREEMPTION + "max_wait_before_kill": GRACE_MS,
            # By default stock takes a part of what is owed in each round, and stops short.
            PREEMPTION + "total_preemption_per_round": 1,
            PREEMPTION + "natural_termination_factor": 1,
            PREEMPTION + "max_ignored_over_capacity": 0,
        }

    def refresh(self, tree):
        # A queue that goes from a weight to a percentage gets a wrong share, so none is reused.
        super().refresh({"interim": {"capacity": "100%"}})
        super().refresh(tree)

    def write(self, tree):
        calculator = CALCULATORS[self.policy.share_by]
        properties = {
            "resource-calculator": f"org.apache.hadoop.yarn.util.resource.{calculator}",
            # These three are as Elastane has them by default.
            "maximum-am-resource-percent": 0.5,
            "user-limit-factor": -1,
            "node-locality-delay": -1,
            "root.queues": ",".join(tree),
        }
        queues = dict(walk(tree))
        for path, queue in queues.items():
            for key, value in queue.items():
                if key == "queues":
                    properties[f"{path}.queues"] = ",".join(value)
                else:
                    properties[f"{path}.{STOCK_KEYS[key]}"] = str(value).removesuffix("%")
        # Stock removes only a queue that is stopped.
        properties |= {f"{path}.state": "STOPPED" for path in self.paths.difference(queues)}
        self.paths = frozenset(queues)
        write_xml(
            self.directory / "capacity-scheduler.xml",
            {CAPACITY + key: value for key, value in properties.items()},
        )
