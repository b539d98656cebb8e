/* A bounded wait for something that the kernel does not announce, or announces late:
 *
 *     struct patience patience = patience_for(100);
 *     while (!done() && patience_wait(&patience)) ...
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct patience {
    int64_t deadline_us, pause_us;
};

struct patience patience_for(int64_t duration_ms);

/* Sleeps, a little longer each time. Returns false instead once the time is up. */
bool patience_wait(struct patience *patience);
