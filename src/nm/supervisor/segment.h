/* A verbatim command's output, as it lies in the log directory. Each stream is a run of files that
 * are named for the offset of their first byte: stdout, stdout@1048576, and so on. The supervisor
 * appends to the newest, and the oldest are deleted, so what is missing shows in the names. */
#pragma once

#include <stdint.h>

#include "common/base/text.h"

struct label segment_name(const char *stream, int64_t start);

/* Returns -1 if the file is no segment of the stream. */
int64_t segment_start(const char *stream, const char *file_name);
