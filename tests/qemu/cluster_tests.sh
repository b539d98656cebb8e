#!/usr/bin/env bash
# Whole clusters on a host that systemd does not run.
# shellcheck source=tests/qemu/guest.sh
source "$(dirname "$0")/guest.sh"

announce "the demo as root"
shows 'enforced by cgroup v2' ./demo.sh .

announce "two clusters at once in the root cgroup"
./two_nodes.sh 'cgroup v2' &
./two_nodes.sh 'cgroup v2'
wait $!

announce "an ordinary user alone in a cgroup that has memory, but not cpu"
mkdir "$cgroups/outer"
echo +memory >"$cgroups/outer/cgroup.subtree_control"
delegate_to_nobody "$cgroups/outer/own"
./two_nodes.sh 'cgroup v2' ./enter.sh "$cgroups/outer/own" nobody
[[ ! $(<"$cgroups/outer/own/cgroup.subtree_control") ]] || fail "a controller is still enabled"
rmdir "$cgroups"/outer{/own,}

announce "root in a shared cgroup"
mkdir "$cgroups/shared"
./enter.sh "$cgroups/shared" root ./two_nodes.sh sampling

announce "the same, with a systemd that never answers"
mkdir stuck
printf '#!/bin/sh\nexec sleep infinity\n' >stuck/systemd-run
chmod +x stuck/systemd-run
./enter.sh "$cgroups/shared" root ./two_nodes.sh sampling env PATH="$PWD/stuck:$PATH"
rmdir "$cgroups/shared"
no_cgroup_is_left

announce "the end-to-end tests that look at the kernel"
cd "$root"
shows 'test_ready_line_names_the_cgroup_version PASSED' \
    pytest --verbose --durations=5 -m kernel tests/e2e
no_cgroup_is_left
announce "done"
