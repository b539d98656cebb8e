#!/usr/bin/env bash
# enter.sh CGROUP USER COMMAND...: becomes the command, as that user in that cgroup.
set -euo pipefail

echo $$ >"$1/cgroup.procs"
exec setpriv --reuid="$2" --regid="$(id -g "$2")" --clear-groups "${@:3}"
