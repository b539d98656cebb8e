"""`elastane run` says why it cannot do as it is told."""

import pytest

from tests.e2e.harness import programs


@pytest.mark.parametrize("mode", [[], ["--detach"]], ids=["attached", "detached"])
def test_variable_that_the_node_sets_is_refused(cluster, mode):
    done = cluster.elastane("run", *mode, "--env", "USER=x", "echo", "ran", status=125)
    assert "the variable USER is the node's to set" in done.stderr
    assert done.stdout == ""


def test_restart_of_rmd_is_named_as_the_cause(new_cluster):
    cluster = new_cluster()
    with cluster.background("elastane", "run", "sh", "-c", "echo up; sleep 3600") as run:
        assert run.stdout.readline() == "up\n"
        cluster.crash("rmd")
        assert "rmd has restarted, which ended application_" in programs.finish(run, status=125)[1]
