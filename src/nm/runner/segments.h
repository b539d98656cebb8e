/* The reader's end of supervisor/segment.h. Both functions block. */
#pragma once

#include "nm/runner/runner.h"

/* Up to `limit` bytes of one segment: from `offset`, or from the first byte after it that is kept.
 * Returns whether there may be more already, or -1. The caller frees the data. */
int segments_read(const char *log_dir, const char *stream, int64_t offset, size_t limit,
                  struct output_piece *ret, struct error *err);

/* Spares the segment that `offset` is in or at the end of. Returns whether it deleted any. */
bool segments_delete_before(const char *log_dir, const char *stream, int64_t offset);
