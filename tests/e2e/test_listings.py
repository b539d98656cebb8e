"""What rmd's listings say, and how much they may be asked."""

import pytest

from tests.e2e.harness import ipc


def test_unused_grant_is_a_target_and_not_the_size(cluster, master):
    container = master.run_idle(256)
    master.grant_increase(container, 1024)
    (row,) = cluster.listing("ps")
    assert (row["size"]["memory_mb"], row["target"]["memory_mb"]) == (256, 1024)

    said = cluster.elastane("resize", container.name, "--vcores", "2").stdout
    assert "256 MB, 1 vcore -> 256 MB, 2 vcores" in said
    assert master.enforced_size(container) == (256, 2)


def test_overlong_filter_is_refused(cluster):
    assert not cluster.client.call("getApplications", users=["x"] * 256).applications
    with pytest.raises(ipc.RemoteError, match="at most 256 items"):
        cluster.client.call("getApplications", users=["x"] * 257)
