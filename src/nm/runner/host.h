/* What all containers of a node share. It does not change once open, so any thread may read it.
 *
 *     work_dir/                        nmd's
 *         containers/<container>/      nmd's: orders, outcome, size/, the user's read-only files
 *             work/                    the user's: where the command starts
 *         applications/<application>/  the user's: LOCAL_DIRS
 *         users/uid_<uid>/             the user's: LOCAL_USER_DIRS
 *     log_dir/<application>/           nmd's
 *         <container>/                 the user's: LOG_DIRS
 *
 * nmd creates nothing inside a directory that is a user's; a supervisor, only its segments. */
#pragma once

#include "common/base/arena.h"
#include "nm/enforce/enforce.h"
#include "nm/runner/runner.h"

struct host {
    const struct runner_settings *settings;
    struct arena arena;
    const char *work_dir, *log_dir; /* without links */
    const char *containers_dir, *applications_dir, *users_dir;
    const char *own_user;
    const char *supervisor_program;
    struct enforcer *enforcer;
    int lock_fd;
};

/* Ends and removes what an earlier nmd left, but for logs. */
struct host *host_open(const struct runner_settings *settings, struct error *err);
void host_close(struct host *host);

/* The caller frees these. */
char *container_directory(const struct host *host, struct container_id id);
char *container_log_directory(const struct host *host, struct container_id id);
char *application_directory(const struct host *host, struct app_id id);
char *application_log_directory(const struct host *host, struct app_id id);
