"""What nmd refuses to be asked."""

import pytest

from tests.e2e.harness import ipc
from tests.e2e.harness.messages import pb


def test_container_without_a_command_is_refused(master):
    container = master.grant(256)
    assert "has no command" in master.try_start(container).refusal(container)


def test_negative_offset_is_refused(master):
    container = master.run_idle(256)
    with ipc.fails_with(ipc.REFUSED, "negative"):
        master.node().call("readContainerOutput", container_id=container.id, stderr_offset=-1)


@pytest.mark.parametrize("target", [{}, {"memory": 256}, {"virtual_cores": 1}], ids=str)
def test_decrease_must_give_both_memory_and_vcores(master, target):
    container = master.run_idle(1024, 4)
    change = pb.ContainerDecrease(container_id=container.id, version=0, target=target)
    assert "both memory and vcores" in master.change(decreases=[change]).refusal(container)
    assert master.enforced_size(container) == (1024, 4)


@pytest.mark.parametrize(
    ("method", "field"),
    [
        ("startContainers", "start_container_request"),
        ("stopContainers", "container_id"),
        ("getContainerStatuses", "container_id"),
        ("updateContainer", "update_container_token"),
        ("increaseContainersResource", "update_container_token"),
        ("changeContainersResource", "increases"),
        ("changeContainersResource", "decreases"),
    ],
)
def test_call_names_a_thousand_containers_at_most(master, method, field):
    master.grant(256)
    token = pb.Token(identifier=b"", password=b"", kind="", service="")
    item = {
        "update_container_token": token,
        "increases": token,
        "decreases": {"container_id": {}, "version": 0, "target": {}},
    }.get(field, {})
    assert master.node().call(method, **{field: [item] * 1000}).failed_requests
    with ipc.fails_with(ipc.REFUSED, "1001 containers, and the limit is 1000"):
        master.node().call(method, **{field: [item] * 1001})


def test_application_has_sixteen_reads_open_at_most(cluster, master):
    container, node = master.run_idle(256), master.node()
    read = {"container_id": container.id, "wait_ms": 30_000}
    replies = [node.begin("readContainerOutput", **read) for _ in range(16)]
    with ipc.fails_with(ipc.REFUSED, "16 reads of output open"):
        node.call("readContainerOutput", **read)
    assert cluster.elastane("run", "echo", "another's").stdout == "another's\n"

    master.stop(container)
    assert all(reply().finished for reply in replies)
    assert node.call("readContainerOutput", **read).finished
