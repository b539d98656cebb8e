#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Cheap enough to read around every call, but it runs on while other processes have the core. */
static inline int64_t wall_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* Costs a system call. */
static inline int64_t processor_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
