"""The contract of `elastane local`."""

import os
import signal
from pathlib import Path

import pytest

from tests.e2e.harness import ipc, kernel, programs
from tests.e2e.harness.cluster import ADDRESS_PROPERTIES, parse_address
from tests.e2e.harness.master import ask
from tests.e2e.harness.messages import ABORTED, pb, size_of
from tests.e2e.harness.users import ORDINARY, run_as
from tests.e2e.harness.waiting import DEADLINE_S, until


def test_defaults_ready_line_and_files(stage):
    with stage.cluster() as cluster:
        directory = cluster.directory
        assert cluster.ready_line.startswith("ready: 1 node with 4096 MB, 4 vcores")
        assert cluster.ready_line.endswith(f"HADOOP_CONF_DIR={directory}")
        assert size_of(cluster.node().capability) == (4096, 4)

        for name in "core-site.xml", "rmd.yaml", "nmd-1.yaml":
            assert (directory / name).read_text()
        assert (directory / "exclude").read_text() == ""
        for name, program in ("rmd", "rmd"), ("nmd-1", "nmd"):
            assert Path(f"/proc/{cluster.pids[name]}/comm").read_text() == f"{program}\n"

        keys = [*ADDRESS_PROPERTIES.values(), "yarn.resourcemanager.webapp.address"]
        addresses = {parse_address(cluster.properties[key]) for key in keys}
        assert [host for host, _ in addresses] == ["127.0.0.1"] * len(keys)


@pytest.mark.kernel
def test_ready_line_names_the_cgroup_version(cluster):
    version = "v1" if "memory" in kernel.cgroups_of(os.getpid()) else "v2"
    assert cluster.enforcement == cluster.node().enforcement == f"cgroup {version}"


def test_several_nodes_each_have_the_size_and_take_work(new_cluster):
    cluster = new_cluster({}, "--nodes=3", "--memory=1g", "--vcores=2")
    assert cluster.pids.keys() == {"rmd", "nmd-1", "nmd-2", "nmd-3"}
    assert [size_of(node.capability) for node in cluster.nodes().values()] == [(1024, 2)] * 3
    master = cluster.new_master()
    assert size_of(master.registration.maximum_capability) == (1024, 2)

    master.allocate(ask=[ask(640, count=4)])
    assert sorted(container.node for container in master.granted) == sorted(cluster.nodes())
    for container in master.granted:
        master.grow(master.start(container, "sleep", "3600"), 1024, 2)
    assert cluster.charged() == (3072, 6)


@pytest.mark.parametrize(
    "enforcement", [pytest.param("cgroups", marks=pytest.mark.kernel), "sampling"]
)
def test_killed_nmd_comes_back_on_its_port_with_nothing_running_untracked(new_cluster, enforcement):
    cluster = new_cluster({"nmd.enforcement": enforcement})
    master, nodes = cluster.new_master(), cluster.nodes().keys()
    worker = master.run_worker(256).worker
    pids = [worker.pid, worker.do("daemonise")]

    cluster.crash("nmd-1")
    assert master.await_end().exit_status == ABORTED
    assert not any(map(kernel.is_alive, pids))
    assert cluster.container_cgroups() == []
    assert cluster.nodes().keys() == nodes
    assert cluster.elastane("run", "echo", "again").stdout == "again\n"


def test_killed_rmd_comes_back_on_its_ports_and_its_node_rejoins(new_cluster):
    cluster = new_cluster()
    master = cluster.new_master()
    worker = master.run_worker(256).worker

    cluster.crash("rmd")
    until(cluster.nodes, "the node to register")
    assert not kernel.is_alive(worker.pid), "it would hold room that rmd counts as free"
    with ipc.fails_with(ipc.INVALID_TOKEN, "another rmd"):
        cluster.connect(ipc.MASTER, token=master.token)
    cluster.new_master().run_idle(4096)


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda n: n.name
)
def test_signal_stops_everything_even_with_containers_running(stage, number):
    with stage.cluster() as cluster:
        _, worker = cluster.detach_worker()
        worker.do("catch", signal.SIGTERM)
        pids = [*cluster.pids.values(), worker.pid, worker.do("daemonise")]
        cluster.process.send_signal(number)
        assert cluster.process.wait(DEADLINE_S) == 0
        assert not any(map(kernel.is_alive, pids))


def test_stop_cleans_up_after_a_node_that_has_just_died(stage):
    with stage.cluster() as cluster:
        _, worker = cluster.detach_worker()
        with kernel.paused(cluster.process.pid):
            os.kill(cluster.pids["nmd-1"], signal.SIGKILL)
            cluster.process.terminate()
        assert cluster.process.wait(DEADLINE_S) == 0
        assert not kernel.is_alive(worker.pid)


def test_node_that_is_stopped_signs_off(new_cluster):
    cluster = new_cluster()
    master = cluster.new_master()
    master.run_idle(256)
    with kernel.paused(cluster.process.pid):  # or it would restart the node
        os.kill(cluster.pids["nmd-1"], signal.SIGTERM)
        assert "shut down" in master.await_end().diagnostics
        assert cluster.node().node_state == pb.NS_SHUTDOWN
        cluster.process.terminate()
    assert cluster.process.wait(DEADLINE_S) == 0


def test_directory_holds_one_cluster_at_a_time(cluster):
    done = cluster.elastane("local", "--dir", cluster.directory, status=1)
    assert "already running" in done.stderr
    assert cluster.read_pids() == cluster.pids
    assert len(cluster.listing("nodes")) == 1


def test_own_settings_outlast_a_restart_and_options_do_not(stage):
    directory = stage.new_directory()
    (directory / "nmd-1.yaml").write_text("memory: 1536m\n")
    for options, size in (["--memory=2g", "--vcores=7"], (2048, 7)), ([], (1536, 4)):
        with stage.cluster(*options, directory=directory) as cluster:
            assert size_of(cluster.node().capability) == size


def test_daemon_that_cannot_start_ends_the_command_with_its_message(stage):
    directory = stage.new_directory()
    command = [stage.bin / "elastane", "local", "--dir", directory, "--set", "nmd.memroy=1g"]
    done = programs.run(*command, status=1)
    assert 'the nearest is "memory"' in done.stderr
    assert done.stdout == ""
    assert kernel.processes_naming(directory) == {}


def test_other_commands_find_the_default_directory(stage):
    state = stage.new_directory(ORDINARY)
    elastane = [*run_as(ORDINARY), stage.bin / "elastane"]
    home = {"XDG_STATE_HOME": state}
    assert "elastane local" in programs.run(*elastane, "nodes", env=home, status=1).stderr

    with programs.background(*elastane, "local", env=home) as local:
        assert local.stdout.readline().endswith(f"={state}/elastane\n")
        assert "RUNNING" in programs.run(*elastane, "nodes", env=home).stdout
        local.terminate()
        programs.finish(local)
