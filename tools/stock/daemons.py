"""Keeps a set of daemons running, and leaves no descendant behind."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


class Daemons:
    """Daemon NAME writes its output to NAME.log in the directory, and its pid is in NAME.pid."""

    def __init__(self, directory: Path, environment: Mapping[str, str]) -> None:
        self._directory = directory
        self._environment = environment
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        # Containers have sessions of their own and outlive a killed NodeManager. As a subreaper,
        # this process inherits them and so can find them.
        if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
            raise OSError(ctypes.get_errno(), "cannot become a subreaper")

    def start(self, name: str, command: Sequence[str]) -> None:
        with self.log_path(name).open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=self._directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes[name] = process
        self._pid_path(name).write_text(f"{process.pid}\n")

    def log_path(self, name: str) -> Path:
        return self._directory / f"{name}.log"

    def reap(self) -> list[str]:
        """Collects the children that have exited, and names the daemons among them."""
        daemon_pids = {process.pid for process in self._processes.values()}
        for orphan in _children() - daemon_pids:
            os.waitpid(orphan, os.WNOHANG)
        return [name for name, process in self._processes.items() if process.poll() is not None]

    def kill(self) -> None:
        """The daemons keep no state, so there is nothing to gain from their slow orderly exit."""
        for name, process in self._processes.items():
            process.kill()
            process.wait()
            self._pid_path(name).unlink(missing_ok=True)
        while orphans := _children():
            for orphan in orphans:
                os.kill(orphan, signal.SIGKILL)
                os.waitpid(orphan, 0)

    def _pid_path(self, name: str) -> Path:
        return self._directory / f"{name}.pid"


def _children() -> set[int]:
    children = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            _state, parent, *_ = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                children.add(int(pid))
    return children
