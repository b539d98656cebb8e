#!/usr/bin/env bash
# exports.sh HEADER LIBRARY...: each library defines the header's functions, and no other name.
set -euo pipefail

for library in "${@:2}"; do
    diff <(grep -oE '\belastane_[a-z_]+\(' "$1" | tr -d '(' | sort -u) \
        <(nm --extern-only --defined-only "$library" | awk 'NF == 3 { print $3 }' | sort)
done
