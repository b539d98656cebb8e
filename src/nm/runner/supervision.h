/* nmd's end of supervisor/protocol.h. */
#pragma once

#include "nm/supervisor/protocol.h"

struct supervisor {
    pid_t pid;     /* 0 if there is none to reap */
    int orders_fd; /* polls as an error once the supervisor has exited */
    int launch_fd; /* comes to its end once the command runs, or gives a byte if it never will */
};

#define NO_SUPERVISOR ((struct supervisor){0, -1, -1})

/* `directory` is the container's, and no user may be able to write to it. */
int supervisor_spawn(const char *program, const char *directory, const struct plan *plan,
                     struct supervisor *ret, struct error *err);

/* Does not block. `order` is an ORDER_ constant or a signal. */
void supervisor_order(const struct supervisor *supervisor, uint8_t order);

/* The same, for a worker that knows only the container's directory. */
void supervisor_order_in(const char *directory, uint8_t order);

/* Waits for the supervisor's exit. Returns false if it was cut short, and so may have left
 * processes. If it recorded no outcome, *ret says that. */
bool supervisor_reap(pid_t pid, const char *directory, struct outcome *ret);

/* Has a supervisor of an earlier nmd, if there is one, kill its container, and waits for that. */
int supervisor_end_leftover(const char *directory, struct error *err);
