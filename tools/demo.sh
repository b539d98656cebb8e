#!/usr/bin/env bash
# tools/demo.sh BIN_DIR
# Shows one process keeping its pid while its container goes from 256 MB to 1 GB and back.
set -euo pipefail

fail() {
    echo "demo: $*" >&2
    exit 1
}

[[ $# == 1 && -x $1/elastane ]] || fail "usage: demo.sh BIN_DIR, the directory that holds elastane"
bin=$(realpath "$1")
scratch=$(mktemp -d -t elastane-demo.XXXXXX)
export HADOOP_CONF_DIR=$scratch/cluster
unset HADOOP_USER_NAME

stop_cluster() {
    [[ ${cluster-} ]] || return 0
    kill "$cluster" 2>/dev/null || true
    wait "$cluster"
}
trap 'stop_cluster || true; rm -rf "$scratch"' EXIT

# await WHAT COMMAND...: repeats the command until it succeeds.
await() {
    local deadline=$((SECONDS + 120))
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "gave up waiting for $1"
        sleep 0.02
    done
}

# The pid and the start time, which together no other process has.
identity() {
    cut -d ' ' -f 1,22 "/proc/$pid/stat" || fail "process $pid is gone"
}

resident_mb() {
    awk '$1 == "RssAnon:" { print int($2 / 1024) }' "/proc/$pid/status"
}

# The worker's cache takes three quarters of its container.
cache_fits() {
    local used
    used=$(resident_mb) || fail "process $pid is gone"
    ((used >= $1 * 3 / 4 && used < $1))
}

# cgroup_directory CONTROLLER FINDMNT_OPTION...: the worker's; v2 has no name for a controller.
cgroup_directory() {
    local path root mount
    path=$(awk -F : -v name="$1" 'index("," $2 ",", "," name ",") { print $3 }' "/proc/$pid/cgroup")
    read -r root mount < <(findmnt --noheadings --first-only --output FSROOT,TARGET "${@:2}")
    echo "$mount${path#"${root%/}"}"
}

find_limit_file() {
    case $ready in
    *'by cgroup v2;'*) echo "$(cgroup_directory '' --types cgroup2)/memory.max" ;;
    *'by cgroup v1;'*)
        echo "$(cgroup_directory memory --types cgroup --options memory)/memory.limit_in_bytes"
        ;;
    *) tr '\0' '\n' <"/proc/$pid/environ" | sed -n 's/^ELASTANE_SIZE_FILE=//p' ;;
    esac
}

limit_mb() {
    if [[ $source == kernel ]]; then
        echo $(($(<"$limit_file") / 1024 / 1024))
    else
        sed -n 's/^memory_mb=//p' "$limit_file"
    fi
}

# show MB: checks and prints the state that a step should have led to.
show() {
    local limit
    limit=$(limit_mb)
    ((limit == $1)) || fail "the limit is $limit MB, not $1 MB"
    await "the worker's cache to follow" cache_fits "$1"
    [[ $(identity) == "$first_identity" ]] || fail "process $pid is not the one that started"
    echo "  pid $pid uses $(resident_mb) MB; $source limit $limit MB"
}

resize() {
    printf '\n$ elastane resize %s --memory %s\n  ' "$container" "$1"
    "$bin/elastane" resize "$container" --memory "$1" 2>"$scratch/waits" ||
        fail "$(<"$scratch/waits")"
}

echo '$ elastane local'
mkfifo "$scratch/ready"
"$bin/elastane" local --dir "$HADOOP_CONF_DIR" --memory 2g >"$scratch/ready" &
cluster=$!
read -r ready <"$scratch/ready" || fail "the cluster did not start"
echo "  $ready"
source=kernel
if [[ $ready == *'by sampling;'* ]]; then
    source='size file'
    echo "  No cgroup can be written here, so the node samples use and the kernel holds no limit."
    echo "  The limits below come from the container's size file."
fi

printf '\n$ elastane run --detach --memory 256m -- example-worker\n'
started_us=${EPOCHREALTIME//[!0-9]/}
# shellcheck disable=SC2016 # The container's shell expands these.
container=$("$bin/elastane" run --detach --memory 256m -- \
    sh -c 'echo $$ >"$1" && exec "$0"' "$bin/example-worker" "$scratch/pid")
echo "  $container: running in $(((${EPOCHREALTIME//[!0-9]/} - started_us) / 1000)) ms"
await "the worker's pid" test -s "$scratch/pid"
pid=$(<"$scratch/pid")
await "the worker to fill its cache" cache_fits 256
first_identity=$(identity)
limit_file=$(find_limit_file)
echo "  its limit is in $limit_file"

show 256
resize 1g
show 1024
resize 256m
show 256

stop_cluster || fail "the cluster did not stop cleanly"
cluster=
printf '\nProcess %s ran throughout: it took the extra memory, and gave it back when asked.\n' "$pid"
