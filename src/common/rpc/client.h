/* Calls one protocol at one address over Hadoop IPC version 9. Calls are pipelined on a single
 * connection, which opens when there is a call to make. Nothing is retried. */
#pragma once

#include <event2/event.h>

#include "common/base/address.h"
#include "common/loop/workers.h"
#include "common/wire/message.h"
#include "proto/records.pb-c.h"

struct rpc_target {
    struct address address;
    const char *protocol;
    const Pb__Token *token; /* with one, the server must prove that it knows the password too */
    const char *user;       /* the name to claim without a token */
};

struct rpc_request {
    const char *method;
    const ProtobufCMessage *message; /* NULL for an empty one */
    const ProtobufCMessageDescriptor *response;
    int64_t timeout_ms;
};

/* Exactly one of `response` and `err` is NULL, and both last only as long as the callback. An
 * error's code is the server's, or ERR_UNREACHABLE if no answer came. The callback may make calls,
 * and may free the client. */
typedef void (*rpc_done)(void *context, const void *response, const struct error *err);

struct rpc_client;

/* Copies `target`. Host names are looked up on `workers`, or in place if that is NULL. */
struct rpc_client *rpc_client_new(struct event_base *loop, struct workers *workers,
                                  const struct rpc_target *target);

/* `done` runs later from the loop, never from within this function. */
void rpc_client_call(struct rpc_client *client, const struct rpc_request *request, rpc_done done,
                     void *context);

/* Drops open calls without running their callbacks. */
void rpc_client_free(struct rpc_client *client);
