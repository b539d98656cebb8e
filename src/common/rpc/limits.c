#include "common/rpc/limits.h"

struct rpc_periods rpc_periods = {.handshake_ms = 20000, .ping_ms = 60000};
