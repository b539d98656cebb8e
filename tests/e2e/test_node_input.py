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
