/* One daemon of a local cluster. Its files are DIRECTORY/NAME.yaml, .log and .pid. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"
#include "common/base/text.h"

struct daemon {
    struct label name;
    const char *program, *directory;
    const char *cgroup; /* where it begins; NULL for this process's */
    int port;

    pid_t pid;       /* 0 while it is down */
    int wait_status; /* of its last end */
    int starts;
    int64_t started_ms;
    int64_t pause_ms, restart_ms; /* its back-off, and when that is over */
};

/* Forks the daemon. It ends with this process, and takes no signals from the terminal. */
int daemon_start(struct daemon *daemon, struct error *err);
void daemon_note_end(struct daemon *daemon, int wait_status);

/* Whether its event loop runs, and so whether SIGTERM would get an orderly stop. */
bool daemon_is_serving(const struct daemon *daemon);

struct label daemon_end_label(const struct daemon *daemon); /* "exited with status 1" */

/* Copies its log to stderr. */
void daemon_show_log(const struct daemon *daemon);
