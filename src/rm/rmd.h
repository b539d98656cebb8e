/* The daemon around the core: it gives the core the time and carries out its effects. */
#pragma once

#include "common/rpc/waitlist.h"
#include "rm/settings.h"

struct rmd {
    const struct rmd_settings *settings;
    struct access_rules access; /* as last read */
    struct arena access_memory;
    struct key master_key; /* signs masters' tokens, which no node needs to check */

    struct rm *core;
    struct workers *workers;
    struct rpc_server *servers[RMD_PORTS];
    struct waitlist *allocates; /* these two by application number */
    struct waitlist *watchers;
    struct waitlist *node_polls; /* by registration */

    struct event *timer;
    int64_t timer_deadline_ms;
};

struct rmd *rmd_new(struct event_base *loop, const struct rmd_settings *settings,
                    struct error *err);
void rmd_free(struct rmd *rmd);

/* Every use of the core's events stands between these two. Their argument is the rmd. */
void rmd_begin_event(void *context);
void rmd_end_event(void *context);
