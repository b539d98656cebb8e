"""The limits that the kernel holds, on whichever cgroup version this machine has."""

import os
import threading

import pytest

from tests.e2e.harness import kernel
from tests.e2e.harness.master import ask, decrease
from tests.e2e.harness.messages import OUT_OF_MEMORY, STOPPED_BY_MASTER, container_name, pb
from tests.e2e.harness.waiting import until

pytestmark = pytest.mark.kernel

LEAST_QUOTA_US = 1000


def test_limits_follow_every_kind_of_resize_while_the_process_stays(cluster, master):
    container = master.run_worker(256)
    worker, limits = container.worker, container.worker.limits

    def held():
        return limits.memory_mb(), limits.cpu_weight()

    assert held() == (256, 1)
    master.grow(container, 1024, 4)
    assert held() == (1024, 4)
    worker.do("hold", 500)
    worker.do("hold", 0)
    master.shrink(container, 512, 3)
    assert held() == (512, 3)
    master.allocate(decrease(container, 256, 2))
    master.await_update()
    assert held() == (256, 2)
    cluster.elastane("resize", container.name, "--memory=128m", "--vcores=8")
    assert held() == (128, 8)
    assert limits.cpu_quota_us() is None
    assert worker.answers()


def test_each_container_has_its_own_cgroup_and_its_supervisor_is_outside(master):
    first, second = master.run_worker(128).worker, master.run_worker(128).worker
    assert first.limits.memory != second.limits.memory
    for worker in first, second:
        assert (worker.limits.memory / "cgroup.procs").read_text().split() == [str(worker.pid)]


def test_memory_and_swap_limits_move_together_and_never_lapse(master):
    container = master.run_worker(512)
    limits = container.worker.limits
    if not limits.counts_swap():
        pytest.skip("this kernel does not count swap")
    seen, done = set(), threading.Event()

    def look():
        while not done.is_set():
            seen.update((limits.memory_mb(), limits.memory_and_swap_mb()))

    onlooker = threading.Thread(target=look)
    onlooker.start()
    try:
        for resize, memory_mb in [(master.grow, 4096), (master.shrink, 512)] * 10:
            resize(container, memory_mb)
            assert limits.memory_mb() == limits.memory_and_swap_mb() == memory_mb
            master.cluster.await_charge(memory_mb)
    finally:
        done.set()
        onlooker.join()
    assert seen == {512, 4096}


def test_address_space_is_not_limited(cluster, master):
    container = master.run_worker(1024)
    container.worker.do("reserve", 20 * 1024)
    container.worker.do("hold", 300)
    until(lambda: 300 <= cluster.container_report(container).memory_used_mb < 400, "its use")
    assert master.status(container).state == pb.C_RUNNING
    assert container.worker.answers()


@pytest.mark.parametrize("glutton", ["hold", "fork_holder"], ids=["command", "its child"])
def test_out_of_memory_ends_the_container_and_names_the_limit_then_in_force(master, glutton):
    container = master.run_worker(1024)
    master.shrink(container, 128)
    container.worker.begin(glutton, 300)

    end = master.await_end()
    assert end.exit_status == OUT_OF_MEMORY
    assert "out of memory" in end.diagnostics
    assert "128 MB" in end.diagnostics
    assert not kernel.is_alive(container.worker.pid)


def test_quota_is_a_share_of_the_host_and_throttles(new_cluster):
    master = new_cluster({"nmd.cpu-limit": "quota"}).new_master()
    container = master.run_worker(128, 16)
    limits = container.worker.limits
    half_us = limits.cpu_quota_us()

    master.grow(container, 128, 32)
    assert limits.cpu_quota_us() == 2 * half_us
    container.worker.do("spin")
    master.shrink(container, 128, 1)
    assert limits.cpu_quota_us() == half_us // 16
    before = limits.throttled_periods()
    until(lambda: limits.throttled_periods() > before, "the kernel to throttle it")


def test_quota_below_the_kernels_least_is_raised_to_that(new_cluster):
    vcores = 200 * len(os.sched_getaffinity(0))  # so that each is worth half of the least
    cluster = new_cluster({"nmd.cpu-limit": "quota"}, f"--vcores={vcores}")
    master = cluster.new_master()

    def limits_of(container):
        cgroup = next(each for each in cluster.container_cgroups() if each.name == container.name)
        return kernel.limits_of(int((cgroup / "cgroup.procs").read_text()))

    container = master.run_idle(128, 8)
    assert limits_of(container).cpu_quota_us() > LEAST_QUOTA_US
    master.shrink(container, 128, 1)
    assert limits_of(container).cpu_quota_us() == LEAST_QUOTA_US
    assert limits_of(master.run_idle(128, 1)).cpu_quota_us() == LEAST_QUOTA_US


def test_500_short_containers_leave_no_cgroup(cluster, master):
    fates = [
        ("sleep 0.1", 0),
        ("sleep 0.1; exit 3", 3),
        ("sleep 0.1; kill -KILL $$", 137),
        ("sleep 3600", STOPPED_BY_MASTER),
    ]
    expected, ended, cgroups_seen = {}, {}, set()

    def news():
        master.allocate(wait_ms=200)
        return master.granted or master.ended

    master.allocate(ask=[ask(128, count=500)])
    while len(ended) < 500:
        until(news, "containers to come or go")
        batch, master.granted = master.granted, []
        for container in batch:
            script, expected[container.name] = fates[len(expected) % len(fates)]
            master.start(container, "sh", "-c", script)
        cgroups_seen.update(cluster.container_cgroups())
        for container in batch:
            if expected[container.name] == STOPPED_BY_MASTER:
                master.stop(container)
        ended |= {container_name(end.container_id): end.exit_status for end in master.ended}
        master.ended.clear()

    assert ended == expected
    assert cgroups_seen
    assert cluster.container_cgroups() == []
    assert cluster.charged() == (0, 0)
