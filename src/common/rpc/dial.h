/* Looks up a host, and tries its addresses in turn until one accepts a connection. */
#pragma once

#include "common/base/address.h"
#include "common/loop/workers.h"

/* Gets a connected socket, or -1 and the last address's error. The dial is gone by then. */
typedef void (*dial_done)(void *context, int fd, const struct error *err);

struct dial;

/* `done` runs later from the loop. Without `workers`, the look-up blocks this function. */
struct dial *dial_start(struct event_base *loop, struct workers *workers,
                        const struct address *address, dial_done done, void *context);

void dial_cancel(struct dial *dial);
