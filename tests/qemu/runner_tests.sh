#!/usr/bin/env bash
# For the guest of tests/qemu/run: the runner's tests, in each kind of cgroup that nmd may be given.
set -euo pipefail

cgroups=/sys/fs/cgroup
if [[ $(stat --file-system --format=%T "$cgroups") != cgroup2fs || ! -e /run/command ]]; then
    echo "only the guest of tests/qemu/run may run this" >&2
    exit 1
fi

# An ordinary user may be unable to reach the build.
programs=$(mktemp -d)
chmod 755 "$programs"
cp "$ELASTANE_BIN"/../tests/{runner_*_test,puppet} "$ELASTANE_BIN/elastane-supervisor" "$programs"
cd "$programs"

# check USER CGROUP PROGRAM...
check() {
    local user=$1 cgroup=$2 program
    for program in "${@:3}"; do
        echo "== $program as $user in $cgroup"
        (
            echo "$BASHPID" >"$cgroup/cgroup.procs"
            exec setpriv --reuid="$user" --regid="$(id -g "$user")" --clear-groups "./$program"
        ) 2>&1 | tee output
        if grep --quiet SKIPPED output; then
            echo "tests were skipped" >&2
            exit 1
        fi
    done
}

check root "$cgroups" runner_launch_test runner_limits_test

mkdir "$cgroups/delegated"
chown nobody "$cgroups"/delegated{,/cgroup.{procs,threads,subtree_control}}
check nobody "$cgroups/delegated" runner_*_test
rmdir "$cgroups/delegated"

# With this shell for company, the runner must fall back on sampling and leave the cgroup as it was.
mkdir "$cgroups/shared"
echo $$ >"$cgroups/shared/cgroup.procs"
check root "$cgroups/shared" runner_launch_test
echo $$ >"$cgroups/cgroup.procs"
rmdir "$cgroups/shared"

if find "$cgroups" -mindepth 1 -type d | grep .; then
    echo "cgroups were left behind" >&2
    exit 1
fi
