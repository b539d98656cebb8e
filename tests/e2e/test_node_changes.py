"""changeContainersResource, and the stock methods that share its code."""

import re

import pytest

from tests.e2e.harness import ipc, kernel
from tests.e2e.harness.cluster import parse_address, read_key
from tests.e2e.harness.master import Outcome, ask, direct_decrease
from tests.e2e.harness.messages import pb, resource, size_of
from tests.e2e.harness.network import Tap
from tests.e2e.harness.waiting import until


@pytest.fixture(
    params=["changeContainersResource", "updateContainer", "increaseContainersResource"]
)
def present(request, master):
    """Takes tokens to the node, by each of the methods in turn."""
    field = "increases" if request.param.startswith("change") else "update_container_token"
    return lambda *tokens: Outcome.of(master.node().call(request.param, **{field: tokens}))


def test_increase_is_enforced_by_the_reply_and_may_be_repeated(master, present):
    container = master.run_idle(256)
    token = master.grant_increase(container, 1024, 2)
    for _ in "first", "repeated":
        assert present(token) == Outcome({container.name}, {})
        status = master.status(container)
        assert (size_of(status.capability), status.version) == ((1024, 2), 1)


def tampered(cluster, token):
    forgery = cluster.resigned(token, resource=resource(4096))
    forgery.password = token.password
    return forgery


def changed(**fields):
    return lambda cluster, token: cluster.resigned(token, **fields)


BAD_TOKENS = {
    "expired": (changed(expiry_time_stamp=1), "expired"),
    "forged": (tampered, "forged"),
    "another rmd": (changed(rm_identifier=1), "another rmd"),
    "another node": (changed(nm_host_addr="elsewhere:1"), "for the node elsewhere:1"),
}


@pytest.mark.parametrize(("spoil", "reason"), BAD_TOKENS.values(), ids=BAD_TOKENS)
def test_bad_token_is_refused_and_uses_nothing_up(cluster, master, present, spoil, reason):
    container = master.run_idle(256)
    token = master.grant_increase(container, 512)
    assert reason in present(spoil(cluster, token)).refusal(container)
    assert master.enforced_size(container) == (256, 1)
    present(cluster.resigned(token)).check()


def test_token_is_superseded_by_a_later_token_and_by_a_decrease(master, present):
    container = master.run_idle(256)
    older, newer = master.grant_increase(container, 512), master.grant_increase(container, 1024)
    present(newer).check()
    assert "superseded" in present(older).refusal(container)
    master.shrink(container, 128)
    assert "superseded" in present(newer).refusal(container)
    assert master.enforced_size(container) == (128, 1)


def test_another_application_can_do_nothing_to_a_container(cluster, master):
    owner = cluster.new_master()
    container, unstarted = owner.run_idle(512), owner.grant(128)
    token = owner.grant_increase(container, 1024)
    master.grant(128)  # which brings a token for the node
    node = master.node()

    [status_failure] = node.call(
        "getContainerStatuses", container_id=[container.id]
    ).failed_requests
    for reason in (
        master.change([token]).refusal(container),
        master.change(decreases=[direct_decrease(container, 128, version=0)]).refusal(container),
        master.try_start(unstarted, "true").refusal(unstarted),
        Outcome.of(node.call("stopContainers", container_id=[container.id])).refusal(container),
        status_failure.exception.message,
    ):
        assert "does not belong to the caller" in reason
    with ipc.fails_with(ipc.REFUSED, "does not belong"):
        node.call("signalToContainer", container_id=container.id, command="FORCEFUL_SHUTDOWN")
    with ipc.fails_with(ipc.REFUSED, "does not belong"):
        node.call("readContainerOutput", container_id=container.id)
    assert owner.status(container).state == pb.C_RUNNING
    assert owner.enforced_size(container) == (512, 1)


def test_increase_and_decrease_of_one_container_are_both_refused(master):
    container = master.run_idle(512)
    shrink = direct_decrease(container, 256)
    outcome = master.change([master.grant_increase(container, 1024)], [shrink])
    assert "both an increase and a decrease" in outcome.refusal(container)
    assert master.enforced_size(container) == (512, 1)


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ((1024, 2), "does not fit in the current size, 512 MB"),
        ((256, 3), "does not fit"),
        ((-128, 1), "does not fit"),
        ((256, 1, 1), "at version 0, not 1"),
    ],
    ids=["more memory", "more vcores", "negative", "wrong version"],
)
def test_bad_decrease_is_refused(master, target, reason):
    container = master.run_idle(512, 2)
    outcome = master.change(decreases=[direct_decrease(container, *target)])
    assert reason in outcome.refusal(container)
    assert master.enforced_size(container) == (512, 2)


def test_decrease_keeps_its_version_and_may_be_repeated(cluster, master):
    container = master.run_idle(1024, 2)
    for _ in "first", "repeated":
        master.shrink(container, 256)
        status = master.status(container)
        assert (size_of(status.capability), status.version) == ((256, 1), 0)
    cluster.await_charge(256)
    master.grow(container, 512)
    assert master.enforced_size(container) == cluster.charged() == (512, 1)


def test_each_change_in_a_batch_has_its_own_outcome(cluster, master):
    grown, forged, shrunk, oversized, ended = (master.run_idle(256) for _ in range(5))
    unstarted = master.grant(256)
    master.stop(ended)
    master.await_end()
    outcome = master.change(
        [master.grant_increase(grown, 512), tampered(cluster, master.grant_increase(forged, 512))],
        [direct_decrease(each, 128) for each in (shrunk, ended, unstarted)]
        + [direct_decrease(oversized, 512)],
    )

    assert outcome.succeeded == {grown.name, shrunk.name}
    assert {name: exception.class_name for name, exception in outcome.failed.items()} == {
        forged.name: ipc.INVALID_TOKEN,
        oversized.name: ipc.REFUSED,
        ended.name: ipc.REFUSED,
        unstarted.name: ipc.YARN + "ContainerNotFoundException",
    }
    sizes_mb = [master.enforced_size(each)[0] for each in (grown, forged, shrunk, oversized)]
    assert sizes_mb == [512, 256, 128, 256]


def test_container_grown_before_its_start_starts_at_the_new_size(master):
    container = master.grant(256)
    first_token = container.token
    master.grow(container, 512)
    master.start_worker(container, token=first_token)
    assert container.worker.do("size_file")["memory_mb"] == 512


def test_decrease_is_enforced_while_rmd_is_away_and_confirmed_on_its_return(cluster, master):
    container = master.run_worker(4096)
    master.allocate(ask=[ask(3072)])
    with kernel.paused(cluster.pids["rmd"]):
        master.shrink(container, 1024)
        assert container.worker.do("size_file")["memory_mb"] == 1024

    assert master.await_grant().size == (3072, 1)
    assert size_of(cluster.container_report(container).resource) == (1024, 1)


def test_node_metrics_follow_each_change(new_cluster):
    cluster = new_cluster()
    master = cluster.new_master()

    def await_metrics(*expected):
        def current():
            metrics = cluster.node().metrics
            return size_of(metrics.enforced), metrics.grows, metrics.shrinks, metrics.refusals

        until(lambda: current() == expected, f"the metrics to be {expected}")

    container = master.run_worker(256)
    await_metrics((256, 1), 0, 0, 0)
    master.grow(container, 1024, 2)
    master.change([container.token]).check()
    await_metrics((1024, 2), 1, 0, 0)
    master.shrink(container, 512)
    await_metrics((512, 1), 1, 1, 0)

    container.worker.do("hold", 300)
    until(lambda: 300 <= cluster.node().metrics.memory_used_mb < 350, "the node's use")
    until(lambda: 300 <= cluster.container_report(container).memory_used_mb < 350, "its use")
    hopeless = master.begin_change(decreases=[direct_decrease(container, 128)])
    master.stop(container)
    assert "ending" in hopeless().refusal(container)
    await_metrics((0, 0), 1, 1, 1)


@pytest.fixture
def tapped(stage, new_cluster):
    """A cluster with no routine heartbeats, and a tap between its daemons."""
    directory = stage.new_directory()

    def tracker():
        settings = (directory / "rmd.yaml").read_text()
        return parse_address(re.search(r"tracker-address: \"?([\d.:]+)", settings)[1])

    tap = Tap(tracker)
    settings = {"rmd.heartbeat-interval": "4m", "nmd.tracker-address": tap.address}
    return new_cluster(settings, directory=directory), tap


def test_heartbeat_lists_each_change_at_once_and_the_reply_confirms_it(tapped):
    cluster, tap = tapped
    master = cluster.new_master()
    container = master.run_idle(256)

    def confirmed(kind):
        return [
            (each.version, size_of(each.resource))
            for request, response in tap.exchanges("nodeHeartbeat")
            for each in getattr(request.node_status, kind)
            if each.id in response.confirmed_containers
        ]

    master.grow(container, 1024)
    until(lambda: confirmed("increased_containers"), "a report of the grow")
    master.shrink(container, 512)
    until(lambda: confirmed("decreased_containers"), "a report of the shrink")
    master.allocate(release=[container.id])
    master.await_end()

    assert confirmed("increased_containers") == [(1, (1024, 1))]
    assert confirmed("decreased_containers") == [(1, (512, 1))]


def test_no_key_crosses_the_network(tapped):
    cluster, tap = tapped
    cluster.new_master().run_idle(128)
    traffic = tap.sent + tap.received
    assert b"registerNodeManager" in traffic
    for secret in cluster.key_file.read_bytes().strip(), read_key(cluster.key_file):
        assert secret not in traffic
