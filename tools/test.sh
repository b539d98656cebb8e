#!/usr/bin/env bash
# ./dev test [--all]
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"
cd "$root"

build=$root/build/test
packages=("${C_PACKAGES[@]}" "${HADOOP_PACKAGES[@]}" "${TEST_PACKAGES[@]}")
failures=()

# Runs one check. A failure is noted and the rest still run, so one run shows all that is wrong.
check() {
    local start=$SECONDS
    echo "== $1"
    "${@:2}" || failures+=("$1")
    echo "== $1: $((SECONDS - start)) s"
}

# on_files PATTERN... -- COMMAND...: runs the command on each matching file, one per core at a time.
on_files() {
    local patterns=()
    while [[ $1 != -- ]]; do
        patterns+=("$1")
        shift
    done
    git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
        xargs -0 --max-args=1 --max-procs="$(nproc)" "${@:2}"
}

# Even with --quiet, clang-tidy counts aloud the warnings that it hides in system headers.
tidy() {
    on_files 'src/*.c' 'examples/*.c' 'tests/*.c' -- clang-tidy -p "$build" --quiet \
        --warnings-as-errors='*' 2>&1 | sed -E '/^[0-9]+ warnings? generated\.$/d'
}

if [[ ${1-} == --all ]]; then
    packages+=("${QEMU_PACKAGES[@]}")
    selection=()
else
    selection=(-m 'not slow')
fi

need_packages "${packages[@]}"
need_python_tools
cmake_build "$build" -DCMAKE_BUILD_TYPE=Debug \
    -DELASTANE_SANITIZE=ON -DELASTANE_WERROR=ON -DELASTANE_TESTS=ON
export ELASTANE_BIN=$build/bin

check clang-format on_files '*.c' '*.h' -- clang-format --dry-run --Werror
check clang-tidy tidy
check shellcheck on_files dev .ci/run tests/qemu/run '*.sh' -- shellcheck --external-sources
check 'ruff check' ruff check --quiet
check 'ruff format' ruff format --quiet --diff
check mypy mypy
check ctest ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error
check pytest pytest "${selection[@]}"
if [[ ${1-} == --all ]]; then
    check qemu tests/qemu/run "$ELASTANE_BIN"
fi

if ((${#failures[@]} > 0)); then
    printf 'dev: failed: %s\n' "${failures[@]}" >&2
    exit 1
fi
