/* What passes between nmd and a supervisor. No pid is part of it: a later nmd finds the orders
 * FIFO and the outcome in the container's directory, and the FIFO has a reader for exactly as long
 * as the supervisor lives. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/text.h"

#define SUPERVISOR_PROGRAM "elastane-supervisor"

/* The supervisor's one argument is the path of its outcome file, and it inherits these. */
enum supervisor_descriptor {
    ORDERS_FD = 0, /* each byte is an order below, or a signal for the command's process group */
    LAUNCH_FD = 1, /* closes as the command is executed, or gets a byte if that cannot be done */
    PLAN_FD = 3,
};

enum {
    ORDER_STOP = 0,
    ORDER_RESUME_OUTPUT = UINT8_MAX, /* a reader has deleted segments */
};

/* nmd writes the file first, with EXIT_STATUS_UNFINISHED, so a full disk cannot lose the exit. */
struct outcome {
    int32_t exit_status;
    char diagnostics[ERROR_MESSAGE_MAX];
};

struct plan {
    struct plan_numbers {
        int64_t kill_grace_ms;
        uint64_t mark; /* see struct enclosure */
        uid_t uid;
        gid_t gid;
        bool relays_output, awaits_reader;
        int64_t output_limit_mb;
    } numbers;
    const gid_t *groups;
    size_t group_count;
    const char *user;
    const char *work_dir, *log_dir;
    const char *preferred_dir; /* may be empty */
    struct text_list cgroup_entries;
    struct text_list arguments, environment; /* once read, each has a NULL past its end */
};

/* Returns a descriptor of a file in memory. A plan holds secrets, so it is neither on the disk nor
 * in the supervisor's arguments; and the user's environment must not act on a root process. */
int plan_write(const struct plan *plan, struct error *err);

int plan_read(int fd, struct arena *arena, struct plan *ret, struct error *err);
