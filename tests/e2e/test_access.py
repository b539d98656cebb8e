"""Who may do what on one host."""

import pwd

import pytest

from tests.e2e.harness import ipc
from tests.e2e.harness.cluster import sign
from tests.e2e.harness.ipc import DENIED, fails_with
from tests.e2e.harness.master import ask
from tests.e2e.harness.messages import application_name, pb
from tests.e2e.harness.users import OWNER, STRANGER, uid_of

as_other_users = pytest.mark.root


def test_masters_port_and_nodes_serve_nobody_without_a_token(cluster):
    for protocol, address in (ipc.MASTER, None), (ipc.NODE, *cluster.nodes()):
        with fails_with(DENIED, "token"):
            cluster.connect(protocol, address).call("anything")


def test_token_with_the_wrong_password_opens_nothing(cluster, master):
    node = master.grant(128).node
    for protocol, address, token in (
        (ipc.MASTER, None, master.token),
        (ipc.NODE, node, master.nm_tokens[node]),
    ):
        token.password = bytes(32)
        with fails_with(ipc.INVALID_TOKEN):
            cluster.connect(protocol, address, token=token)


def test_token_for_one_node_does_not_open_another(new_cluster):
    cluster = new_cluster({}, "--nodes=2")
    master = cluster.new_master()
    master.allocate(ask=[ask(4096, count=2)])
    one, other = master.nm_tokens
    with fails_with(ipc.INVALID_TOKEN, f"for the node {one}"):
        cluster.connect(ipc.NODE, other, token=master.nm_tokens[one])


def test_node_needs_the_cluster_key_even_on_this_host(cluster, master, tmp_path):
    with fails_with(DENIED, "cluster key"):
        cluster.connect(ipc.TRACKER).call("registerNodeManager")

    (tmp_path / "key").write_text("the key of some other cluster")
    node = master.grant(128).node
    for token in sign(tmp_path / "key", "ElastaneNode", b"ElastaneNode"), master.nm_tokens[node]:
        with fails_with(ipc.INVALID_TOKEN):
            cluster.connect(ipc.TRACKER, token=token)


@as_other_users
def test_claimed_name_is_checked_against_the_socket(cluster):
    for claim in "root", OWNER:
        with fails_with(DENIED, f"{STRANGER} may not act as {claim}"):
            cluster.connect(ipc.CLIENT, user=STRANGER, claiming=claim).call("getNewApplication")
    done = cluster.elastane("ps", user=STRANGER, env={"HADOOP_USER_NAME": "root"}, status=1)
    assert "may not act as root" in done.stderr


@as_other_users
@pytest.mark.parametrize(
    "caller", [{"user": OWNER}, {"env": {"HADOOP_USER_NAME": OWNER}}], ids=["itself", "root"]
)
def test_container_runs_as_the_submitting_user_with_its_groups_alone(cluster, caller):
    _, worker = cluster.detach_worker(**caller)
    assert worker.facts["uid"] == uid_of(OWNER)
    assert set(worker.facts["groups"]) == {pwd.getpwnam(OWNER).pw_gid}
    assert worker.do("size_file")["memory_mb"] == 256


@as_other_users
def test_container_can_reach_neither_the_key_nor_anothers_files_nor_its_own_size(cluster):
    _, neighbour = cluster.detach_worker(user=OWNER)
    for attempt in (
        f"cat {cluster.key_file}",
        f"cat {neighbour.environment['HADOOP_TOKEN_FILE_LOCATION']}",
        f"cat {neighbour.environment['LOG_DIRS']}/stdout",
        'cp /dev/null "$ELASTANE_SIZE_FILE"',
    ):
        done = cluster.elastane("run", "--", "sh", "-c", attempt, user=STRANGER, status=1)
        assert "Permission denied" in done.stderr


@as_other_users
def test_stranger_can_neither_read_nor_change_an_application(cluster):
    master = cluster.new_master(client=cluster.connect(ipc.CLIENT, user=OWNER))
    container = master.run_idle(256)
    app, attempt = {"application_id": master.app}, container.id.app_attempt_id
    stranger = cluster.connect(ipc.CLIENT, user=STRANGER)

    for method, request in {
        "getApplicationReport": app,
        "getApplicationAttempts": app,
        "watchApplication": app,
        "forceKillApplication": app,
        "getApplicationAttemptReport": {"application_attempt_id": attempt},
        "getContainers": {"application_attempt_id": attempt},
        "getContainerReport": {"container_id": container.id},
        "stopContainer": {"container_id": container.id},
        "resizeContainer": {"container_id": container.id, "memory_mb": 512},
        "signalToContainer": {"container_id": container.id, "command": "FORCEFUL_SHUTDOWN"},
        "submitApplication": {"application_submission_context": {"unmanaged_am": True, **app}},
    }.items():
        with fails_with(DENIED, application_name(master.app)):
            stranger.call(method, **request)
    assert cluster.listing("ps", user=STRANGER) == []
    assert master.status(container).state == pb.C_RUNNING
    assert cluster.charged() == (256, 1)


@as_other_users
@pytest.mark.parametrize("user", [OWNER, "root"], ids=["owner", "admin"])
def test_owner_and_admin_can_read_and_change_an_application(cluster, user):
    container, worker = cluster.detach_worker(user=OWNER)
    assert [(row["container"], row["user"]) for row in cluster.listing("ps", user=user)] == [
        (container, OWNER)
    ]
    cluster.elastane("resize", container, "--memory=512m", user=user)
    assert worker.do("size_file")["memory_mb"] == 512
    cluster.elastane("kill", container, user=user)
    assert cluster.charged() == (0, 0)


@as_other_users
def test_proxy_user_may_act_as_others_but_gains_no_admin_rights(new_cluster):
    cluster = new_cluster({"rmd.proxy-users": f"[{STRANGER}]"})
    app = cluster.submit(
        cluster.connect(ipc.CLIENT, user=STRANGER, claiming=OWNER), unmanaged_am=True
    )
    assert cluster.report(app).user == OWNER

    with fails_with(DENIED, "no admin rights"):
        cluster.connect(ipc.ADMIN, user=STRANGER, claiming="root").call("refreshAdminAcls")
    with fails_with(DENIED, "nor an admin"):
        as_root = cluster.connect(ipc.CLIENT, user=STRANGER, claiming="root")
        as_root.call("forceKillApplication", application_id=app)


@as_other_users
def test_admin_calls_follow_the_admin_list_as_it_is_refreshed(new_cluster):
    cluster = new_cluster()
    settings = cluster.directory / "rmd.yaml"
    original = settings.read_text()
    refusal = cluster.run("rmadmin", "refreshAdminAcls", user=OWNER, status=1).stderr
    assert f"{OWNER} is not one of rmd's admins" in refusal

    settings.write_text(original + f"admins: [root, {OWNER}]\n")
    cluster.run("rmadmin", "-refreshAdminAcls")
    admitted = cluster.connect(ipc.ADMIN, user=OWNER)
    admitted.call("refreshAdminAcls")

    settings.write_text(original + "admin: [root]\n")
    assert 'nearest is "admins"' in cluster.run("rmadmin", "refreshAdminAcls", status=1).stderr
    settings.write_text(original)
    admitted.call("refreshAdminAcls")
    with fails_with(DENIED, "not one of"):
        admitted.call("refreshAdminAcls")


@as_other_users
def test_unknown_user_is_refused_by_name(cluster):
    done = cluster.elastane("run", "true", env={"HADOOP_USER_NAME": "zaphod"}, status=125)
    assert "zaphod has no account" in done.stderr


@as_other_users
def test_shared_account_stands_in_for_unknown_users_and_root_needs_leave(new_cluster):
    cluster = new_cluster({"nmd.shared-user": OWNER, "nmd.allow-root": "false"})
    done = cluster.elastane("run", "id", "-un", env={"HADOOP_USER_NAME": "zaphod"})
    assert done.stdout == f"{OWNER}\n"
    assert cluster.elastane("run", "id", "-un", user=STRANGER).stdout == f"{STRANGER}\n"
    assert "would run as root" in cluster.elastane("run", "true", status=125).stderr


@as_other_users
def test_ordinary_users_cluster_runs_only_that_users_containers(new_cluster):
    cluster = new_cluster(user=OWNER)
    assert cluster.elastane("run", "id", "-un").stdout == f"{OWNER}\n"
    for user in STRANGER, "root":
        done = cluster.elastane("run", "true", user=user, status=125)
        assert f"cannot run containers for user {user}" in done.stderr
    for admin in OWNER, "root":
        cluster.run("rmadmin", "refreshAdminAcls", user=admin)
