#include "client/channel.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "common/loop/clock.h"

enum {
    RETRY_WINDOW_MS = 5000,
    RETRY_PAUSE_STEP_MS = 20,
};

struct call {
    LIST_ENTRY(call) link;
    struct channel *channel;
    struct rpc_request request;
    rpc_done done;
    void *context;
    struct event *retry_timer; /* from the first failure */
    int64_t give_up_ms, pause_ms;
};

struct channel {
    struct event_base *loop;
    struct rpc_client *client;
    bool is_known;
    LIST_HEAD(, call) calls;
};

struct channel *channel_new(struct event_base *loop, const struct rpc_target *target, bool is_known)
{
    struct channel *channel = NEW(struct channel);
    channel->loop = loop;
    channel->is_known = is_known;
    channel->client = rpc_client_new(loop, NULL, target);
    return channel;
}

static void call_free(struct call *call)
{
    LIST_REMOVE(call, link);
    if (call->retry_timer)
        event_free(call->retry_timer);
    free(call);
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    rpc_client_free(channel->client);
    while (!LIST_EMPTY(&channel->calls))
        call_free(LIST_FIRST(&channel->calls));
    free(channel);
}

bool channel_is_known(const struct channel *channel)
{
    return channel->is_known;
}

static void on_reply(void *context, const void *response, const struct error *err);

static void on_retry_timer(UNUSED int fd, UNUSED short events, void *context)
{
    struct call *call = context;
    rpc_client_call(call->channel->client, &call->request, on_reply, call);
}

/* The first retry has no pause: the usual cause is a connection that closed while unused. */
static bool schedule_retry(struct call *call)
{
    int64_t now_ms = clock_now().steady_ms;
    if (!call->retry_timer) {
        call->retry_timer = evtimer_new(call->channel->loop, on_retry_timer, call);
        call->give_up_ms = now_ms + RETRY_WINDOW_MS;
    }
    if (now_ms >= call->give_up_ms)
        return false;
    timer_start(call->retry_timer, call->pause_ms);
    call->pause_ms += RETRY_PAUSE_STEP_MS;
    return true;
}

static void on_reply(void *context, const void *response, const struct error *err)
{
    struct call *call = context;
    call->channel->is_known |= !err || err->code != ERR_UNREACHABLE;
    bool may_pass = err && (err->code == ERR_UNREACHABLE || err->code == ERR_NODE_NOT_READY);
    if (may_pass && call->channel->is_known && schedule_retry(call))
        return;
    call->done(call->context, response, err);
    call_free(call);
}

void channel_send(struct channel *channel, const struct rpc_request *request, rpc_done done,
                  void *context)
{
    struct call *call = NEW(struct call);
    *call =
        (struct call){.channel = channel, .request = *request, .done = done, .context = context};
    LIST_INSERT_HEAD(&channel->calls, call, link);
    rpc_client_call(channel->client, request, on_reply, call);
}

struct waiter {
    struct arena *arena;
    struct error *err;
    void *response;
    bool done;
};

static void keep_reply(void *context, const void *response, const struct error *err)
{
    struct waiter *waiter = context;
    waiter->done = true;
    if (err) {
        *waiter->err = *err;
        return;
    }
    const ProtobufCMessage *message = response;
    waiter->response = message_unpack(waiter->arena, message->descriptor,
                                      message_pack(waiter->arena, message), waiter->err);
}

void *channel_call(struct channel *channel, const struct rpc_request *request, struct arena *arena,
                   struct error *err)
{
    struct waiter waiter = {.arena = arena, .err = err};
    channel_send(channel, request, keep_reply, &waiter);
    while (!waiter.done)
        event_base_loop(channel->loop, EVLOOP_ONCE);
    return waiter.response;
}

int64_t bounded_wait(int64_t wait_ms)
{
    return MAX(0, MIN(wait_ms, WAIT_MAX_MS));
}
