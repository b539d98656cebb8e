/* Numbers as people write them, in settings and on command lines. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"
#include "common/base/text.h"

#define BYTES_PER_MB (INT64_C(1) << 20)

/* A whole number in [least, most]. */
int parse_integer(const char *text, int64_t least, int64_t most, int64_t *ret, struct error *err);

/* "512m", "4g", "1.5GB", "2 GiB". Units are binary, a bare number is MB as in YARN, and a
 * fraction of a MB rounds up. */
int parse_memory(const char *text, int64_t *ret_mb, struct error *err);

/* "250ms", "30s", "1.5m", "2h", "7d". Only 0 may go without a unit. */
int parse_duration(const char *text, int64_t *ret_ms, struct error *err);

struct label memory_label(int64_t mb);   /* "1536 MB" */
struct label duration_label(int64_t ms); /* "30s", in the largest unit that is exact */
