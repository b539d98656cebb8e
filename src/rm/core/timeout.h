/* Timeouts of one length expire in the order in which they were started, so a list orders them. */
#pragma once

#include <bsd/sys/queue.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/base/instant.h"

struct timeout {
    int64_t deadline_ms; /* 0 unless running */
    TAILQ_ENTRY(timeout) link;
};

struct timeout_queue {
    int64_t length_ms;
    TAILQ_HEAD(, timeout) running;
};

static inline void timeout_queue_init(struct timeout_queue *queue, int64_t length_ms)
{
    queue->length_ms = length_ms;
    TAILQ_INIT(&queue->running);
}

static inline bool timeout_is_running(const struct timeout *timeout)
{
    return timeout->deadline_ms != 0;
}

static inline void timeout_stop(struct timeout_queue *queue, struct timeout *timeout)
{
    if (timeout_is_running(timeout))
        TAILQ_REMOVE(&queue->running, timeout, link);
    timeout->deadline_ms = 0;
}

/* Starts it afresh if it is running. */
static inline void timeout_start(struct timeout_queue *queue, struct timeout *timeout,
                                 struct instant now)
{
    timeout_stop(queue, timeout);
    timeout->deadline_ms = now.steady_ms + queue->length_ms;
    TAILQ_INSERT_TAIL(&queue->running, timeout, link);
}

static inline int64_t timeout_next_deadline(const struct timeout_queue *queue)
{
    return TAILQ_EMPTY(&queue->running) ? NEVER : TAILQ_FIRST(&queue->running)->deadline_ms;
}

/* Stops and returns one that has expired, or returns NULL. */
static inline struct timeout *timeout_take_expired(struct timeout_queue *queue, struct instant now)
{
    if (timeout_next_deadline(queue) > now.steady_ms)
        return NULL;
    struct timeout *timeout = TAILQ_FIRST(&queue->running);
    timeout_stop(queue, timeout);
    return timeout;
}
