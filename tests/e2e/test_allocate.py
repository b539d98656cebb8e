"""How rmd grants, grows and refuses in `allocate`."""

import pytest

from tests.e2e.harness import ipc, kernel
from tests.e2e.harness.ipc import YARN, fails_with
from tests.e2e.harness.master import Container, ask, decrease, direct_decrease, increase
from tests.e2e.harness.messages import ABORTED, container_name, pb, size_of
from tests.e2e.harness.waiting import DEADLINE_S


def test_containers_come_in_the_reply_to_the_ask_with_sizes_rounded_up(cluster, master):
    reply = master.allocate(ask=[ask(200, 2, count=3, priority=5)])
    granted = [(size_of(c.resource), c.priority.priority) for c in reply.allocated_containers]
    assert granted == [((256, 2), 5)] * 3
    assert len(reply.nm_tokens) == 1
    assert cluster.charged() == (768, 6)


def test_ask_above_the_largest_node_names_the_limit(master):
    with fails_with(YARN + "InvalidResourceRequestException", "4096 MB"):
        master.allocate(ask=[ask(4097)])
    assert master.grant(4096).size == (4096, 1)


def test_held_allocate_returns_as_soon_as_there_is_room(cluster, master):
    rival = cluster.new_master()
    hog = rival.grant(4096)
    held = master.rmd.begin("allocate", ask=[ask(128)], wait_ms=2 * DEADLINE_S * 1000)
    rival.allocate(release=[hog.id])
    assert len(held().allocated_containers) == 1


def test_grow_comes_in_the_same_reply_and_is_charged_before_the_node_has_it(cluster, master):
    container = master.run_idle(256)
    [update] = master.allocate(increase(container, 1000, 2)).updated_containers

    assert update.update_type == pb.INCREASE_RESOURCE
    assert (container.size, container.version) == ((1024, 2), 1)
    assert cluster.charged() == (1024, 2)
    assert master.enforced_size(container) == (256, 1)


def test_shrink_is_announced_once_the_node_enforces_it(cluster, master):
    container = master.run_idle(1024, 2)
    with kernel.paused(cluster.pids["nmd-1"]):
        assert not master.allocate(decrease(container, 256)).updated_containers
        assert cluster.charged() == (1024, 2)

    assert master.await_update().update_type == pb.DECREASE_RESOURCE
    assert (container.size, container.version) == ((256, 1), 1)
    assert master.enforced_size(container) == cluster.charged() == (256, 1)


def test_grow_without_room_waits_says_why_and_is_granted_when_room_appears(cluster, master):
    container, neighbour = master.run_idle(1024), master.run_idle(2560)
    reply = master.allocate(increase(container, 2048))
    assert (len(reply.updated_containers), len(reply.update_errors)) == (0, 0)

    report = cluster.container_report(container)
    assert size_of(report.target) == (2048, 1)
    for reason in report.diagnostics_info, cluster.report(master.app).diagnostics:
        assert "needs 1024 MB" in reason
        assert "has 512 MB" in reason

    master.stop(neighbour)
    master.await_update()
    master.change([container.token]).check()
    assert master.enforced_size(container) == (2048, 1)


def test_waiting_grow_keeps_freed_room_from_newer_asks(cluster, master):
    container, neighbour = master.run_idle(1024), master.run_idle(3072)
    master.allocate(increase(container, 2048))
    rival = cluster.new_master()
    rival.allocate(ask=[ask(512)])

    master.shrink(neighbour, 2560)
    cluster.await_charge(3584, 2)
    assert not rival.allocate().allocated_containers
    master.shrink(neighbour, 2048)
    assert size_of(master.await_update().container.resource) == (2048, 1)
    assert not rival.allocate().allocated_containers


def test_grow_that_waits_too_long_is_refused_and_gives_up_its_claim(new_cluster):
    master = new_cluster({"rmd.grow-timeout": "300ms"}).new_master()
    container, _ = master.run_idle(1024), master.run_idle(2560)
    master.allocate(increase(container, 2048))

    error = master.await_error()
    assert error.reason.startswith("NO_ROOM")
    assert "300ms" in error.reason
    assert master.enforced_size(container) == (1024, 1)
    master.grow(container, 1536)


def unknown(container):
    record = pb.Container(id=container.id)
    record.id.id = 999
    return Container(record)


def promote(container):
    request = increase(container, 1024, 2)
    request.update_type = pb.PROMOTE_EXECUTION_TYPE
    return request


OUT_OF_RANGE = "RESOURCE_OUTSIDE_ALLOWED_RANGE"
BAD_CHANGES = {
    "unknown": (lambda c: increase(unknown(c), 1024, 2), "INVALID_CONTAINER_ID", -1),
    "version": (lambda c: increase(c, 1024, 2, 7), "INCORRECT_CONTAINER_VERSION_ERROR", 0),
    "too much memory": (lambda c: increase(c, 4097, 2), OUT_OF_RANGE, 0),
    "too many vcores": (lambda c: increase(c, 512, 33), OUT_OF_RANGE, 0),
    "largest number": (lambda c: increase(c, 2**63 - 1, 2), OUT_OF_RANGE, 0),
    "negative": (lambda c: decrease(c, -1), OUT_OF_RANGE, 0),
    "smaller increase": (lambda c: increase(c, 256, 2), "WRONG_DIRECTION: ", 0),
    "increase with fewer vcores": (lambda c: increase(c, 1024, 1), "WRONG_DIRECTION: ", 0),
    "larger decrease": (lambda c: decrease(c, 1024, 2), "WRONG_DIRECTION: ", 0),
    "promotion": (promote, "UNSUPPORTED_UPDATE: ", 0),
}


@pytest.mark.parametrize(("make", "reason", "version"), BAD_CHANGES.values(), ids=BAD_CHANGES)
def test_bad_change_is_answered_in_its_reply_and_the_rest_goes_ahead(
    cluster, master, make, reason, version
):
    victim, other = master.run_idle(512, 2), master.run_idle(128)
    reply = master.allocate(make(victim), increase(other, 256), ask=[ask(128)])

    [error] = reply.update_errors
    name, separator, _ = error.reason.partition(": ")  # stock's reasons stand alone
    assert (name + separator, error.current_container_version) == (reason, version)
    assert error.update_request == make(victim)
    assert (victim.size, other.size) == ((512, 2), (256, 1))
    assert len(reply.allocated_containers) == 1
    assert cluster.charged() == (896, 4)


def test_master_can_neither_change_nor_release_anothers_container(cluster, master):
    foreign, own = cluster.new_master().run_idle(512), master.run_idle(128)
    [error] = master.allocate(increase(foreign, 1024), increase(own, 256)).update_errors
    assert error.reason == "INVALID_CONTAINER_ID"
    with fails_with(ipc.REFUSED, "not its own"):
        master.allocate(release=[foreign.id])
    assert cluster.charged() == (768, 2)


def test_second_change_to_one_container_in_a_call_is_refused(master):
    container = master.run_idle(512)
    first, second = increase(container, 1024), increase(container, 2048)
    [error] = master.allocate(first, second).update_errors
    assert (error.reason, error.update_request) == ("UPDATE_OUTSTANDING_ERROR", second)
    assert container.size == (1024, 1)


def test_change_is_refused_while_a_shrink_is_outstanding(master):
    container = master.run_worker(512, holding_mb=200)
    master.allocate(decrease(container, 128))
    [error] = master.allocate(increase(container, 1024)).update_errors
    assert error.reason == "UPDATE_OUTSTANDING_ERROR"


def test_resizing_can_be_turned_off_on_every_path(new_cluster):
    cluster = new_cluster({"rmd.resize-enabled": "false"})
    master = cluster.new_master()
    container = master.run_idle(512)

    reasons = [
        master.allocate(increase(container, 1024)).update_errors[0].reason,
        master.allocate(decrease(container, 256)).update_errors[0].reason,
        master.change(decreases=[direct_decrease(container, 256)]).refusal(container),
        cluster.elastane("resize", container.name, "--memory=1g", status=1).stderr,
    ]
    for reason in reasons:
        assert "resizing is turned off" in reason
    assert master.enforced_size(container) == cluster.charged() == (512, 1)


def test_repeated_allocate_gets_the_same_reply_and_changes_nothing(cluster, master):
    container = master.run_idle(256)
    request = {"ask": [ask(128)], "update_requests": [increase(container, 512)]}
    first = master.rmd.call("allocate", response_id=master.response_id, **request)
    retry = cluster.connect(ipc.MASTER, token=master.token)

    assert retry.call("allocate", response_id=master.response_id, **request) == first
    assert first.response_id == master.response_id + 1
    assert cluster.charged() == (640, 2)


@pytest.mark.parametrize("response_id", [0, 3])
def test_other_response_ids_are_refused_with_the_expected_one(master, response_id):
    master.allocate()
    master.allocate()
    with fails_with(YARN + "InvalidApplicationMasterRequestException", "responseId to be 2"):
        master.rmd.call("allocate", response_id=response_id)
    assert master.allocate().response_id == 3


def test_master_registers_before_it_allocates_and_not_after(cluster):
    master = cluster.new_master(register=False)
    with fails_with(YARN + "ApplicationMasterNotRegisteredException"):
        master.allocate()
    for _ in "first", "repeated":
        master.rmd.call("registerApplicationMaster")
    master.allocate()
    with fails_with(YARN + "InvalidApplicationMasterRequestException", "already registered"):
        master.rmd.call("registerApplicationMaster")


def test_release_before_start_voids_the_token(cluster, master):
    container = master.grant(512)
    master.allocate(release=[container.id])
    end = master.await_end()
    assert (container_name(end.container_id), end.exit_status) == (container.name, ABORTED)
    assert cluster.charged() == (0, 0)
    assert "cannot start" in master.try_start(container, "true").refusal(container)
