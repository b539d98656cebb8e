/* Reads from a container's log directory, where its user may have put anything. Both block. */
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

/* Up to `limit` bytes from `offset`, or the last `limit` bytes if that is negative. A missing file
 * is empty. The caller frees ret->data, which has a NUL past its length unless it is NULL. */
int log_file_read(const char *log_dir, const char *name, int64_t offset, size_t limit,
                  struct bytes *ret, struct error *err);

/* Appends the end of the container's standard error, wherever in `log_dir` the command sent it. */
void append_stderr_tails(char **diagnostics, const char *log_dir);
