"""`rmadmin refreshQueues`, and that `rmd --check` and a restart agree with it."""

import pytest

from tests.e2e.harness import ipc
from tests.e2e.harness.ipc import REFUSED, fails_with
from tests.e2e.harness.messages import application_name
from tests.e2e.harness.queues import Queues
from tests.e2e.harness.waiting import until

SPLIT = """
    queues:
      etl:
        queues:
          hourly: {{capacity: {}%}}
          nightly: {{capacity: {}%}}
"""


def start_rmd(cluster, *options, status):
    return cluster.run("rmd", *options, cluster.directory / "rmd.yaml", status=status)


def test_shares_that_do_not_add_up_change_nothing_and_the_correction_outlasts_a_restart(
    new_cluster,
):
    cluster = new_cluster({}, "--memory=10g")
    queues = Queues(cluster)

    def guarantees_mb():
        rows = queues.listing()
        return [
            rows[f"root.etl.{leaf}"]["guarantee"]["memory_mb"] for leaf in ("hourly", "nightly")
        ]

    queues.refresh(SPLIT.format(50, 50))
    refusal = queues.refresh(SPLIT.format(70, 50), status=1).stderr
    assert f"{queues.file}:2: the capacities of the queues in root.etl add up to 120%" in refusal
    assert guarantees_mb() == [5120, 5120]

    queues.refresh(SPLIT.format(70, 30))
    assert guarantees_mb() == [7168, 3072]
    refreshed = queues.listing()
    assert "valid" in start_rmd(cluster, "--check", status=0).stdout
    cluster.crash("rmd")
    until(cluster.nodes, "the node to register")
    assert queues.listing() == refreshed


FAULTS = {
    "sum": (SPLIT.format(70, 50), "add up to 120%"),
    "kinds": ("queues: {a: {capacity: 50%}, b: {capacity: 1w}}", "b differs from a"),
    "key": ("queues: {a: {maximun: 50%}}", 'the nearest is "maximum"'),
    "resource": ('queues: {a: {capacity: "1g, 1 tpu"}}', 'no resource named "tpu"'),
    "mapping": ("{queues: {a: {}}, mappings: [{user: ann, queue: b}]}", 'leads to "b"'),
    "syntax": ("queues: {a: {", "queues.yaml:2"),
    "empty": ("", "there are no queues"),
}


@pytest.mark.parametrize(("text", "complaint"), FAULTS.values(), ids=FAULTS)
def test_refresh_check_and_start_refuse_a_fault_in_the_same_words(cluster, queues, text, complaint):
    refusal = queues.refresh(text, status=1).stderr
    assert list(queues.listing()) == ["root", "root.default"]

    checked = start_rmd(cluster, "--check", status=1).stderr
    assert complaint in checked
    assert refusal.endswith("the queues stay as they were: " + checked.removeprefix("rmd: "))
    assert start_rmd(cluster, status=1).stderr == checked


def test_queue_with_applications_stays_a_leaf_until_they_are_moved(cluster, queues):
    queues.refresh("queues: {default: {}, old: {}}")
    master = cluster.new_master(queue="old")
    worker = master.run_worker(256).worker
    before = queues.listing()
    for text in "queues: {default: {}, new: {}}", "queues: {old: {queues: {inner: {}}}}":
        assert "root.old has applications" in queues.refresh(text, status=1).stderr
        assert queues.listing() == before

    cluster.elastane("move", application_name(master.app), "default")
    queues.refresh("queues: {default: {}, new: {}}")
    assert list(queues.listing()) == ["root", "root.default", "root.new"]
    assert worker.answers()


def test_lowered_maximum_kills_nothing_and_lets_a_container_shrink(cluster, queues):
    container, worker = cluster.detach_worker("--memory=3g")
    queues.refresh("queues: {default: {maximum: 1g}}")
    cluster.elastane("resize", container, "--memory=2g")
    assert worker.do("size_file")["memory_mb"] == 2048


def test_stopped_queue_drains_and_takes_nothing_new_until_it_runs_again(cluster, queues):
    tree = "queues: {{default: {{}}, etl: {{stopped: {}, queues: {{hourly: {{}}}}}}}}"
    queues.refresh(tree.format("false"))
    inside, outside = cluster.new_master(queue="hourly"), cluster.new_master()
    queues.refresh(tree.format("true"))

    def states():
        return [row["state"] for row in queues.listing().values()]

    assert states() == ["RUNNING", "RUNNING", "DRAINING", "DRAINING"]
    refusal = "root.etl.hourly is stopped"
    with fails_with(REFUSED, refusal):
        cluster.submit(unmanaged_am=True, queue="hourly")
    assert refusal in cluster.elastane("run", "--queue=hourly", "true", status=125).stderr
    move = "move", application_name(outside.app), "hourly"
    assert refusal in cluster.elastane(*move, status=1).stderr
    inside.grow(inside.run_idle(128), 256)

    cluster.elastane("kill", application_name(inside.app))
    assert states() == ["RUNNING", "RUNNING", "STOPPED", "STOPPED"]
    queues.refresh(tree.format("false"))
    cluster.elastane(*move)


def test_missing_file_is_named_and_changes_nothing(cluster, queues):
    queues.file.unlink()
    with fails_with(REFUSED, "queues.yaml: No such file"):
        cluster.connect(ipc.ADMIN).call("refreshQueues")
    assert list(queues.listing()) == ["root", "root.default"]
