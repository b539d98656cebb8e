"""Who may use and administer a queue, as the host's users and groups."""

import pytest

from tests.e2e.harness import ipc
from tests.e2e.harness.ipc import DENIED, fails_with
from tests.e2e.harness.messages import application_name, pb
from tests.e2e.harness.users import OWNER, STRANGER

pytestmark = pytest.mark.root

# Every Debian and Ubuntu system has these too.
OWNERS_GROUP = "nogroup"
KEEPER = KEEPERS_GROUP = "bin"

TREE = f"""
    queues:
      default: {{}}
      team:
        submit-groups: [{OWNERS_GROUP}]
        admin-groups: [{KEEPERS_GROUP}]
        queues:
          inner: {{}}
          guests: {{submit-users: [{STRANGER}]}}
      private: {{submit-users: [{STRANGER}]}}
"""


def submit_as(cluster, user, **context):
    return cluster.submit(cluster.connect(ipc.CLIENT, user=user), unmanaged_am=True, **context)


@pytest.mark.parametrize(
    ("user", "open_to_it", "administered"),
    [
        (OWNER, {"default", "inner", "guests"}, set()),
        (STRANGER, {"default", "guests", "private"}, set()),
        (KEEPER, {"default", "inner", "guests"}, {"inner", "guests"}),
    ],
)
def test_user_may_submit_exactly_where_its_listed_rights_say(
    cluster, queues, user, open_to_it, administered
):
    queues.refresh(TREE)
    listed = cluster.connect(ipc.CLIENT, user=user).call("getQueueUserAcls").queue_user_acls
    rights = {each.queue_name.rpartition(".")[2]: each.user_acls for each in listed}
    for leaf in "default", "inner", "guests", "private":
        assert (pb.QACL_SUBMIT_APPLICATIONS in rights[leaf]) == (leaf in open_to_it)
        assert (pb.QACL_ADMINISTER_QUEUE in rights[leaf]) == (leaf in administered)
        if leaf in open_to_it:
            submit_as(cluster, user, queue=leaf)
        else:
            with fails_with(DENIED, f"{user} may not submit to root.*{leaf}"):
                submit_as(cluster, user, queue=leaf)


def test_groups_are_those_of_the_name_that_root_acts_under(cluster, queues):
    queues.refresh(TREE)
    run = "run", "--queue=inner", "id", "-un"
    assert cluster.elastane(*run, env={"HADOOP_USER_NAME": OWNER}).stdout == f"{OWNER}\n"
    done = cluster.elastane(*run, env={"HADOOP_USER_NAME": STRANGER}, status=125)
    assert f"{STRANGER} may not submit to root.team.inner (its submit-users" in done.stderr


def test_queues_admin_controls_its_applications_and_no_others(cluster, queues):
    queues.refresh(TREE)
    container, worker = cluster.detach_worker("--queue=inner", user=OWNER)
    elsewhere = application_name(submit_as(cluster, OWNER))
    [row] = cluster.listing("ps", user=KEEPER)
    assert row["container"] == container

    app = row["application"]
    for command, *operands in ("why",), ("priority", "3"), ("move", "guests"):
        for user, target in (STRANGER, app), (KEEPER, elsewhere):
            done = cluster.elastane(command, target, *operands, user=user, status=1)
            assert "nor an admin" in done.stderr
        cluster.elastane(command, app, *operands, user=KEEPER)
    cluster.elastane("resize", container, "--memory=512m", user=KEEPER)
    assert worker.do("size_file")["memory_mb"] == 512
    cluster.elastane("kill", app, user=KEEPER)
    [row] = (r for r in cluster.listing("ps", "--all", user=KEEPER) if r["application"] == app)
    assert (row["queue"], row["priority"], row["state"]) == ("root.team.guests", 3, "KILLED")


def test_queues_information_lists_only_what_the_caller_may_read(cluster, queues):
    queues.refresh(TREE)
    mine, theirs = (submit_as(cluster, user, queue="guests") for user in (OWNER, STRANGER))
    for user, readable in (OWNER, [mine]), (KEEPER, [mine, theirs]):
        client = cluster.connect(ipc.CLIENT, user=user)
        info = client.call("getQueueInfo", queue_name="team", include_applications=True).queue_info
        assert [report.application_id for report in info.applications] == readable


def test_move_needs_the_right_to_submit_to_the_new_queue(cluster, queues):
    queues.refresh(TREE)
    app = submit_as(cluster, OWNER)
    done = cluster.elastane("move", application_name(app), "private", user=OWNER, status=1)
    assert f"{OWNER} may not submit to root.private" in done.stderr
    assert cluster.report(app).queue == "root.default"
    cluster.elastane("move", application_name(app), "inner", user=OWNER)
    assert cluster.report(app).queue == "root.team.inner"


def test_mappings_place_by_user_and_group_and_the_first_that_leads_to_a_leaf_counts(
    cluster, queues
):
    queues.refresh(f"""
        queues:
          default: {{}}
          named: {{}}
          homes: {{queues: {{{STRANGER}: {{}}}}}}
          teams: {{queues: {{{OWNERS_GROUP}: {{}}, keepers: {{}}}}}}
        mappings:
          - {{group: {KEEPERS_GROUP}, queue: keepers, override: true}}
          - {{user: "*", queue: homes.%user}}
          - {{group: {OWNERS_GROUP}, queue: teams.%primary_group}}
    """)
    for user, unnamed, named in (
        (STRANGER, f"root.homes.{STRANGER}", "root.named"),
        (OWNER, f"root.teams.{OWNERS_GROUP}", "root.named"),
        (KEEPER, "root.teams.keepers", "root.teams.keepers"),
        ("root", "root.default", "root.named"),
    ):
        assert cluster.report(submit_as(cluster, user)).queue == unnamed
        assert cluster.report(submit_as(cluster, user, queue="named")).queue == named

    container, _ = cluster.detach_worker(user=OWNER)
    [row] = (row for row in cluster.listing("ps") if row["container"] == container)
    assert row["queue"] == f"root.teams.{OWNERS_GROUP}"


def test_only_rmds_admins_refresh_the_queues_and_a_refresh_ends_a_right_at_once(cluster, queues):
    queues.refresh(f"{{admin-users: [{KEEPER}], queues: {{default: {{}}}}}}")
    app, keeper = submit_as(cluster, OWNER), cluster.connect(ipc.CLIENT, user=KEEPER)
    keeper.call("getApplicationReport", application_id=app)

    for user in OWNER, KEEPER:
        done = queues.refresh(TREE, user=user, status=1)
        assert f"{user} is not one of rmd's admins" in done.stderr
    assert list(queues.listing()) == ["root", "root.default"]

    queues.refresh(TREE)
    with fails_with(DENIED, "nor an admin"):
        keeper.call("getApplicationReport", application_id=app)
