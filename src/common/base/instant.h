#pragma once

#include <stdint.h>

#define NEVER INT64_MAX

/* One moment on both clocks. The cores are told it, and never read a clock themselves. */
struct instant {
    int64_t steady_ms; /* for deadlines; it never steps */
    int64_t wall_ms;   /* since 1970, for what people and other hosts read */
};
