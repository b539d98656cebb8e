"""`./dev stock` keeps the contract of `elastane local`."""

import json
import os
import signal
import subprocess
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tools import cluster


def rest(directory, method, path, body=None):
    site = ElementTree.parse(directory / "yarn-site.xml")
    address = site.findtext("property[name='yarn.resourcemanager.webapp.address']/value")
    with closing(HTTPConnection(address, timeout=30)) as connection:
        url = f"/ws/v1/cluster/{path}?user.name=tester"
        connection.request(method, url, json.dumps(body), {"Content-Type": "application/json"})
        return json.loads(connection.getresponse().read() or "null")


def eventually(probe):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(OSError, HTTPException, ValueError):
            if value := probe():
                return value
        time.sleep(0.1)
    pytest.fail("gave up waiting")


def read_pid(path):
    return int(path.read_text())


def start_container(directory, pid_file):
    application = rest(directory, "POST", "apps/new-application")["application-id"]
    submission = {
        "application-id": application,
        "am-container-spec": {"commands": {"command": f"echo $$ >{pid_file}; exec sleep 600"}},
        "resource": {"memory": 128, "vCores": 1},
    }
    rest(directory, "POST", "apps", submission)
    return eventually(lambda: read_pid(pid_file))


@pytest.mark.slow
def test_restarts_daemons_and_leaves_no_process(tmp_path):
    directory = tmp_path / "cluster"
    pid_files = [directory / f"{name}.pid" for name in ("rmd", "nmd-1", "nmd-2")]

    def total():
        metrics = rest(directory, "GET", "metrics")["clusterMetrics"]
        return metrics["totalMB"], metrics["totalVirtualCores"]

    with cluster.running(cluster.STOCK, directory, "--nodes=2", "--memory=1g", "--vcores=3"):
        eventually(lambda: total() == (2048, 6))
        container = start_container(directory, tmp_path / "container.pid")

        killed = {read_pid(path) for path in pid_files}
        for pid in killed:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: killed.isdisjoint(map(read_pid, pid_files)) and total() == (2048, 6))
        pids = [container, *map(read_pid, pid_files)]
        assert all(Path(f"/proc/{pid}").exists() for pid in pids)

    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)


@pytest.mark.parametrize(
    "option", ["--nodes=0", "--memory=4", "--vcores=x", "--hadoop=<3", "--set=key"]
)
def test_bad_option_is_named(option):
    result = subprocess.run([*cluster.STOCK, option], capture_output=True, text=True, timeout=60)
    name, value = option.split("=")
    assert result.returncode == 2
    assert f"argument {name}: '{value}' is not" in result.stderr
