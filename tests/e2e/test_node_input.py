"""What nmd refuses to be asked."""

from tests.e2e.harness import ipc


def test_container_without_a_command_is_refused(master):
    container = master.grant(256)
    assert "has no command" in master.try_start(container).refusal(container)


def test_negative_offset_is_refused(master):
    container = master.run_idle(256)
    with ipc.fails_with(ipc.REFUSED, "negative"):
        master.node().call("readContainerOutput", container_id=container.id, stderr_offset=-1)
