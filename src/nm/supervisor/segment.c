#include "nm/supervisor/segment.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct label segment_name(const char *stream, int64_t start)
{
    struct label name;
    if (start)
        snprintf(name.text, sizeof(name.text), "%s@%" PRId64, stream, start);
    else
        snprintf(name.text, sizeof(name.text), "%s", stream);
    return name;
}

int64_t segment_start(const char *stream, const char *file_name)
{
    const char *mark = strchr(file_name, '@');
    int64_t start = mark ? strtoll(mark + 1, NULL, 10) : 0;
    return start >= 0 && text_equal(file_name, segment_name(stream, start).text) ? start : -1;
}
