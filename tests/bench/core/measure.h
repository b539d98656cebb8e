#pragma once

#include "load.h"

struct rate {
    double visits, us;
};

struct figures {
    /* The state of the cluster, as means over the run. */
    double containers, asks_waiting, reservations;
    double memory_percent, vcores_percent; /* charged */

    int64_t decisions, grows, preemptions;
    struct rate cycle;    /* for each decision: all but rounds of preemption */
    struct rate schedule; /* the part of that within rm_schedule() */
    struct rate rounds;   /* for each decision; visits include nodes and containers looked at */
    double longest_round_ms;
    struct rate poll; /* for each `allocate` with nothing new */
    double heap_mb;
};

struct effort {
    double warm_up; /* in lifetimes of a container */
    int64_t steps;  /* in each of which one container ends */
};

struct figures measure(const struct scale *scale, enum pressure pressure, struct effort effort);
