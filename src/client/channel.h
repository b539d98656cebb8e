/* One protocol at one daemon. Repeating a message is harmless, so a call that gets no answer is
 * retried for a few seconds; but only if the daemon is known to exist, so that a cluster that is
 * not running is reported at once. */
#pragma once

#include "common/rpc/client.h"

enum {
    ANSWER_TIMEOUT_MS = 20000,
    /* Longer waits are cut to this, which also keeps deadlines from overflowing. */
    WAIT_MAX_MS = 3600000,
};

/* A request whose reply is the message `name`, and which the daemon may hold for `wait_ms`. */
#define REQUEST(method, message, name, wait_ms)                                                    \
    (&(struct rpc_request){method, (const ProtobufCMessage *)(message), &pb__##name##__descriptor, \
                           (wait_ms) + ANSWER_TIMEOUT_MS})

struct channel;

/* A daemon is known once it has answered, or from the start if another has named it. */
struct channel *channel_new(struct event_base *loop, const struct rpc_target *target,
                            bool is_known);

/* Drops open calls without running their callbacks. */
void channel_free(struct channel *channel);

bool channel_is_known(const struct channel *channel);

/* As rpc_client_call(), but the message must last until `done` runs. */
void channel_send(struct channel *channel, const struct rpc_request *request, rpc_done done,
                  void *context);

/* Returns the reply in `arena`. Other calls on the same loop make progress meanwhile. */
void *channel_call(struct channel *channel, const struct rpc_request *request, struct arena *arena,
                   struct error *err);

int64_t bounded_wait(int64_t wait_ms);
