/* The calls of one admitted connection, from their frames to their answers. */
#pragma once

#include "common/rpc/server.h"
#include "common/rpc/stream.h"

/* Outlives its connection for as long as any call does. */
struct calls;

/* Copies `caller`, and takes over `arena`, which holds what that points to. */
struct calls *calls_new(const struct rpc_service *service, void *context, struct stream *stream,
                        const struct rpc_caller *caller, struct arena *arena);

/* Serves the frames that have arrived, and pauses the stream while the caller is too far ahead.
 * Fails if the connection cannot go on. A handler may run calls_abandon() meanwhile. */
int calls_serve(struct calls *calls, struct error *err);

/* Gives up the stream, and `calls` itself. Answers go nowhere from now on. */
void calls_abandon(struct calls *calls);

/* Activates `event` once nobody is left to hear the answer, unless the call is answered first. */
void call_watch(struct rpc_call *call, struct event *event);
