#include "nm/enforce/patience.h"

#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_PAUSE_US = 20,
    LONGEST_PAUSE_US = 10000
};

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

struct patience patience_for(int64_t duration_ms)
{
    return (struct patience){now_us() + duration_ms * 1000, FIRST_PAUSE_US};
}

bool patience_wait(struct patience *patience)
{
    if (now_us() >= patience->deadline_us)
        return false;
    usleep((useconds_t)patience->pause_us);
    patience->pause_us = MIN(patience->pause_us * 2, LONGEST_PAUSE_US);
    return true;
}
