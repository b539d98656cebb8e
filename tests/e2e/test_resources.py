"""Named resources, and counting by memory alone."""

import pytest

from tests.e2e.harness import programs
from tests.e2e.harness.ipc import YARN, fails_with
from tests.e2e.harness.master import ask, decrease, direct_decrease, increase
from tests.e2e.harness.messages import pb
from tests.e2e.harness.queues import Queues, size
from tests.e2e.harness.waiting import until

GPU, FPGA = "yarn.io/gpu", "yarn.io/fpga"


@pytest.fixture(scope="module")
def shared_cluster(stage):
    """The second node has the devices, and lists them in another order than rmd."""
    settings = {"rmd.resources": f"[{FPGA}, {GPU}]", "nmd-2.resources": f"[{GPU}=4, {FPGA}=1]"}
    with stage.cluster("--nodes=2", "--memory=4g", "--vcores=8", settings=settings) as cluster:
        yield cluster


def named(resource):
    return {each.key: each.value for each in resource.resource_value_map if each.value}


def naming(counts, request):
    resource = request.target if isinstance(request, pb.ContainerDecrease) else request.capability
    for name, count in counts.items():
        resource.resource_value_map.add(key=name, value=count)
    return request


def run_with(master, counts):
    master.allocate(ask=[naming(counts, ask(512))])
    return master.start_worker(master.granted.pop())


def by_token(master, container, memory_mb, counts):
    master.allocate(naming(counts, increase(container, memory_mb)))
    master.await_update()
    master.change([container.token]).check()


def by_order(master, container, memory_mb, counts):
    master.allocate(naming(counts, decrease(container, memory_mb)))
    master.await_update()


def at_the_node(master, container, memory_mb, counts):
    master.change(decreases=[naming(counts, direct_decrease(container, memory_mb))]).check()


def by_command(master, container, memory_mb, counts):
    options = [f"--resource={name}={count}" for name, count in counts.items()]
    master.cluster.elastane("resize", container.name, f"--memory={memory_mb}", *options)


@pytest.mark.parametrize(
    ("resize", "memory_mb", "gpus"),
    [
        (by_token, 1024, 3),
        (by_order, 256, 1),
        (at_the_node, 256, 0),
        (by_command, 1024, 4),
        (by_command, 256, 0),
    ],
)
def test_resize_keeps_what_its_target_leaves_out(cluster, master, resize, memory_mb, gpus):
    container = run_with(master, {GPU: 2, FPGA: 1})

    def check(counts):
        enforced = master.status(container).capability
        assert (enforced.memory, named(enforced)) == (memory_mb, counts)

        def charge():
            used = cluster.nodes()[container.node].used
            return used.memory, named(used)

        until(lambda: charge() == (memory_mb, counts), f"a charge of {counts}")

    resize(master, container, memory_mb, {})
    check({GPU: 2, FPGA: 1})
    resize(master, container, memory_mb, {GPU: gpus})
    check({GPU: gpus, FPGA: 1} if gpus else {FPGA: 1})


def test_node_does_not_take_more_of_a_resource_as_a_decrease(master):
    container = run_with(master, {GPU: 1})
    outcome = master.change(decreases=[naming({GPU: 2}, direct_decrease(container, 256))])
    assert f"2 {GPU}" in outcome.refusal(container)
    assert named(master.status(container).capability) == {GPU: 1}


def test_run_gets_the_node_with_the_devices_and_waits_until_one_is_given_back(cluster, queues):
    holder, _ = cluster.detach_worker(f"--resource={GPU}=4", f"--resource={FPGA}=1")
    held = size(256, resources={GPU: 4, FPGA: 1})
    [row] = cluster.listing("ps")
    [node] = (node for node in cluster.listing("nodes") if "resources" in node["capacity"])
    assert (row["node"], row["size"], node["allocated"]) == (node["node"], held, held)
    assert queues.listing()["root.default"]["used"] == held

    with cluster.background("elastane", "run", f"--resource={GPU}=1", "echo", "served") as run:
        assert f"waiting for 1 container of 256 MB, 1 vcore, 1 {GPU}" in run.stderr.readline()
        cluster.elastane("resize", holder, f"--resource={GPU}=3")
        assert programs.finish(run)[0] == "served\n"


def test_queues_maximum_bounds_a_named_resource(queues, master):
    queues.refresh(f'queues: {{default: {{maximum: "8g, 1 {GPU}"}}}}')
    master.allocate(ask=[naming({GPU: 1}, ask(128, count=2))])
    assert len(master.granted) == 1
    assert queues.why(master.app) == (
        f"waiting for 1 container of 128 MB, 1 vcore, 1 {GPU}: queue root.default is capped at "
        f"1 {GPU} (its maximum) and uses 128 MB, 1 vcore, 1 {GPU}"
    )


def test_unknown_name_and_more_than_any_node_has_are_refused(cluster, master):
    for name, count, complaint in ("tpu", 1, 'no resource named "tpu"'), (GPU, 5, f"4 {GPU}"):
        with fails_with(YARN + "InvalidResourceRequestException", complaint):
            master.allocate(ask=[naming({name: count}, ask(128))])
        done = cluster.elastane("run", f"--resource={name}={count}", "true", status=125)
        assert complaint in done.stderr

    _, elsewhere = run_with(master, {GPU: 1}), master.run_idle(128)
    done = cluster.elastane("resize", elsewhere.name, f"--resource={GPU}=1", status=1)
    assert f"can never fit on {elsewhere.node}" in done.stderr


def test_sharing_by_memory_lets_vcores_bound_nothing(new_cluster):
    cluster = new_cluster({"rmd.share-by": "memory"}, "--vcores=2")
    queues = Queues(cluster)
    queues.refresh("queues: {default: {maximum: 50%}}")
    master = cluster.new_master()
    assert master.registration.scheduler_resource_types == [pb.MEMORY]

    master.allocate(ask=[ask(512, count=5)])
    assert len(master.granted) == 4
    for container in master.granted:
        master.grow(master.start(container, "sleep", "3600"), 512, 2)
    assert cluster.charged() == (2048, 8)
    assert queues.why(master.app) == (
        "waiting for 1 container of 512 MB, 1 vcore: queue root.default is capped at 2048 MB "
        "(its maximum) and uses 2048 MB, 8 vcores"
    )
