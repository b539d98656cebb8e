#pragma once

#include <stdint.h>

/* `allocate` and node heartbeats number their replies, so that a repeated request is recognised. */
static inline int32_t next_response_id(int32_t id)
{
    return id == INT32_MAX ? 0 : id + 1;
}
