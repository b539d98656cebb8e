#pragma once

#include <bsd/sys/queue.h>
#include <stdbool.h>

/* Puts an item at the end of a list or takes it off, as `wanted` says. Its field `flag` tells
 * whether it is on, and one that is on already keeps its place. */
#define WORKLIST_SET(list, item, link, flag, wanted)                                               \
    do {                                                                                           \
        bool wanted_ = (wanted);                                                                   \
        if (wanted_ && !(item)->flag)                                                              \
            TAILQ_INSERT_TAIL(list, item, link);                                                   \
        if (!wanted_ && (item)->flag)                                                              \
            TAILQ_REMOVE(list, item, link);                                                        \
        (item)->flag = wanted_;                                                                    \
    } while (0)
