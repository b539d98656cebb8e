#include "common/rpc/waitlist.h"

#include <bsd/sys/tree.h>
#include <sys/param.h>

#include "common/loop/clock.h"
#include "common/rpc/call.h"

struct waiter {
    struct waitlist *list;
    int64_t key;
    uint64_t arrival;
    struct rpc_call *call;
    waitlist_try try_answer;
    void *state;
    struct event *deadline;
    RB_ENTRY(waiter) link;
};

struct waitlist {
    struct event_base *loop;
    RB_HEAD(waiters, waiter) waiters;
    uint64_t arrivals;
};

static int compare_waiters(const struct waiter *a, const struct waiter *b)
{
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

RB_GENERATE_INTERNAL(waiters, waiter, link, compare_waiters, UNUSED static)

static void try_waiter(struct waiter *waiter, bool must_answer)
{
    if (!waiter->try_answer(waiter->call, waiter->state, must_answer) && !must_answer)
        return;
    RB_REMOVE(waiters, &waiter->list->waiters, waiter);
    event_free(waiter->deadline);
    free(waiter);
}

static void try_key(struct waitlist *list, int64_t key, bool must_answer)
{
    struct waiter *next = RB_NFIND(waiters, &list->waiters, &(struct waiter){.key = key});
    while (next && next->key == key)
        try_waiter(TAKE_LEAVING(next, RB_NEXT(waiters, &list->waiters, next)), must_answer);
}

static void on_deadline(UNUSED int fd, UNUSED short events, void *waiter)
{
    try_waiter(waiter, true);
}

struct waitlist *waitlist_new(struct event_base *loop)
{
    struct waitlist *list = NEW(struct waitlist);
    list->loop = loop;
    return list;
}

int waitlist_add(struct waitlist *list, int64_t key, struct rpc_call *call, int64_t wait_ms,
                 waitlist_try try_answer, void *state)
{
    bool must_answer = wait_ms <= 0;
    if (try_answer(call, state, must_answer) || must_answer)
        return 0;

    struct waiter *waiter = NEW(struct waiter);
    *waiter = (struct waiter){
        .list = list,
        .key = key,
        .arrival = list->arrivals++,
        .call = call,
        .try_answer = try_answer,
        .state = state,
        .deadline = evtimer_new(list->loop, on_deadline, waiter),
    };
    RB_INSERT(waiters, &list->waiters, waiter);
    timer_start(waiter->deadline, MIN(wait_ms, WAIT_MS_MAX));
    call_watch(call, waiter->deadline);
    return 0;
}

void waitlist_wake(struct waitlist *list, int64_t key)
{
    try_key(list, key, false);
}

void waitlist_flush(struct waitlist *list, int64_t key)
{
    try_key(list, key, true);
}

void waitlist_free(struct waitlist *list)
{
    if (!list)
        return;
    while (!RB_EMPTY(&list->waiters))
        waitlist_flush(list, RB_ROOT(&list->waiters)->key);
    free(list);
}
