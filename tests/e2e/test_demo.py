"""The example master and the demo, as a newcomer runs them."""

import re
import shutil
import signal

import pytest

from tests.e2e.harness import kernel, programs
from tests.e2e.harness.messages import pb
from tests.e2e.harness.users import ORDINARY, run_as
from tests.e2e.harness.waiting import DEADLINE_S
from tools.cluster import ROOT


def last_application(cluster):
    return cluster.client.call("getApplications").applications[-1]


def test_example_service_resizes_its_workers_with_the_load(cluster):
    output = cluster.run("example-service", "1").stdout
    sizes = {}
    for container, memory_mb in re.findall(r"(container_\w+): .* (\d+) MB$", output, re.MULTILINE):
        sizes.setdefault(container, []).append(int(memory_mb))
    assert list(sizes.values()) == [[256, 384, 512, 384, 256]] * 2
    assert last_application(cluster).final_application_status == pb.APP_SUCCEEDED


def test_example_service_finishes_on_ctrl_c(cluster):
    with cluster.background("example-service") as service:
        assert any("started" in line for line in service.stdout)
        service.send_signal(signal.SIGINT)
        programs.finish(service)
    assert last_application(cluster).final_application_status == pb.APP_SUCCEEDED


@pytest.mark.parametrize(
    "user",
    [pytest.param("root", marks=[pytest.mark.root, pytest.mark.kernel]), ORDINARY],
    ids=["root", "ordinary user"],
)
def test_demo_shows_one_process_through_three_limits(stage, user):
    scratch = stage.new_directory(user)
    script = shutil.copy(ROOT / "tools/demo.sh", stage.path)
    command = [*run_as(user), "bash", script, stage.bin]
    output = programs.run(*command, env={"TMPDIR": scratch}, cwd="/", timeout=5 * DEADLINE_S).stdout

    source = "size file" if "enforced by sampling" in output else "kernel"
    steps = re.findall(rf"pid (\d+) uses \d+ MB; {source} limit (\d+) MB", output)
    pid = steps[0][0]
    assert steps == [(pid, "256"), (pid, "1024"), (pid, "256")]
    assert len(re.findall(r" in [\d.]+ ms", output)) == 3
    assert user != "root" or source == "kernel"
    assert not kernel.is_alive(pid)
    assert kernel.processes_naming(scratch) == {}
    assert list(scratch.iterdir()) == []
