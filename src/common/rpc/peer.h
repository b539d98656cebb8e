/* The life of one connection at a server: handshake, admission, calls, and the end. */
#pragma once

#include <sys/queue.h>

#include "common/rpc/server.h"

/* What the connections to one port share. */
struct port {
    struct event_base *loop;
    struct workers *workers;
    const struct rpc_service *service;
    void *context;
    LIST_HEAD(, peer) peers;
};

/* Takes over `fd`. The peer frees itself when the connection ends. */
void peer_start(struct port *port, int fd);

void peer_free(struct peer *peer);
