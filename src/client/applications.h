#pragma once

#include "client/cluster.h"
#include "proto/elastane.pb-c.h"

enum {
    NO_REVISION = -1
};

/* As elastane_watch(), with the tokens left in. */
Pb__WatchApplicationResponse *application_watch(struct elastane *cluster, const char *application,
                                                int64_t seen_revision, int64_t wait_ms,
                                                struct arena *arena, struct error *err);
