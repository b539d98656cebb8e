/* How much a peer may ask of us, and for how long. */
#pragma once

#include <stdint.h>

enum {
    HANDSHAKE_FRAME_BYTES_MAX = 16 << 10,
    REQUEST_FRAME_BYTES_MAX = 16 << 20,
    RESPONSE_FRAME_BYTES_MAX = 128 << 20,
};

/* A server stops reading from a connection that has reached any of these. */
enum {
    OPEN_CALLS_MAX = 1024,
    OPEN_CALL_BYTES_MAX = 2 * REQUEST_FRAME_BYTES_MAX,
    UNSENT_BYTES_MAX = 1 << 20,
};

struct rpc_periods {
    int64_t handshake_ms; /* for a caller to say who it is, or to hang up once refused */
    int64_t ping_ms;      /* between a waiting client's signs of life */
};

/* Variable only so that tests need not wait as long. */
extern struct rpc_periods rpc_periods;
