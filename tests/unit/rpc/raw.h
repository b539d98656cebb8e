/* One end of a connection, worked by hand, to do what our own client and server never would. */
#pragma once

#include "common/rpc/frame.h"
#include "rig.h"

struct raw {
    int fd;
    struct evbuffer *input, *output;
    bool ended;
};

/* Connects to the rig's server, and sends nothing. */
struct raw *raw_connect(void);
struct raw *raw_connect_between(const char *from_host, const char *to_host);

/* Connects, and queues the handshake of a caller without a token. */
struct raw *raw_open(const char *user);

/* Takes the place of the rig's server, for the next connection. */
struct raw *raw_listen(void);
void raw_accept(struct raw *raw);

/* These only queue. */
void raw_put_context(struct raw *raw, const char *user);
void raw_put_call(struct raw *raw, int32_t id, const char *method, const Note *request);
void raw_put_sasl(struct raw *raw, Pb__RpcSasl__SaslState state, const char *method,
                  const char *token);
void raw_put_length(struct raw *raw, uint32_t length);

/* Writes at most `limit` of the queued bytes, if the socket takes them, and turns the loop. */
void raw_write(struct raw *raw, size_t limit);
void raw_flush(struct raw *raw);

/* These send what is queued while they wait. */
void raw_await_bytes(struct raw *raw, size_t count);
void raw_await_end(struct raw *raw);
struct bytes raw_frame(struct raw *raw);

struct response {
    const Pb__RpcResponseHeader *header;
    struct bytes rest;
};

struct response raw_response(struct raw *raw);
const Pb__RpcSasl *raw_sasl(struct raw *raw);
void raw_expect_answer(struct raw *raw, int32_t id, const char *text);

/* Expects a FATAL response and then the end of the connection. */
const Pb__RpcResponseHeader *raw_expect_refusal(struct raw *raw, const char *part);

void raw_close(struct raw *raw);
void raw_reset(struct raw *raw);
void raw_close_all(void);
