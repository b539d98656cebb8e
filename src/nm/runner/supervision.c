#include "nm/runner/supervision.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/container.h"
#include "common/base/file.h"
#include "common/base/log.h"

#define ORDERS_PATH "%s/orders"
#define OUTCOME_PATH "%s/outcome"

enum {
    LEFTOVER_WAIT_MS = 30000
};

static int spawn(const char *program, const char *outcome_path, int orders_fd, int launch_fd,
                 int plan_fd, pid_t *ret, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, orders_fd, ORDERS_FD);
    posix_spawn_file_actions_adddup2(&actions, launch_fd, LAUNCH_FD);
    posix_spawn_file_actions_adddup2(&actions, plan_fd, PLAN_FD);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, PLAN_FD + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    /* sigfillset() leaves out libc's own signals, which posix_spawn() would then leave ignored. */
    sigset_t all;
    memset(&all, 0xff, sizeof(all));
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char *const arguments[] = {(char *)program, (char *)outcome_path, NULL};
    int failure = posix_spawn(ret, program, &actions, &attributes, arguments, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? error_errno(err, "run %s", program) : 0;
}

int supervisor_spawn(const char *program, const char *directory, const struct plan *plan,
                     struct supervisor *ret, struct error *err)
{
    AUTO_FREE char *outcome_path = xasprintf(OUTCOME_PATH, directory);
    const struct outcome unfinished = {.exit_status = EXIT_STATUS_UNFINISHED};
    if (file_replace(AT_FDCWD, outcome_path, &unfinished, sizeof(unfinished), 0600, err) < 0)
        return -1;

    /* The supervisor's end is open for writing too, so that nmd's exit is nothing to it. */
    AUTO_FREE char *orders_path = xasprintf(ORDERS_PATH, directory);
    AUTO_CLOSE int orders_in = -1, orders_out = -1;
    if (mkfifo(orders_path, 0600) < 0 || (orders_in = open(orders_path, O_RDWR | O_CLOEXEC)) < 0 ||
        (orders_out = open(orders_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
        return error_errno(err, "create %s", orders_path);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_errno(err, "create a pipe");
    AUTO_CLOSE int launch_in = ends[0], launch_out = ends[1];

    AUTO_CLOSE int plan_fd = plan_write(plan, err);
    pid_t pid;
    if (plan_fd < 0 || spawn(program, outcome_path, orders_in, launch_out, plan_fd, &pid, err) < 0)
        return -1;
    *ret = (struct supervisor){pid, TAKE_FD(orders_out), TAKE_FD(launch_in)};
    return 0;
}

void supervisor_order(const struct supervisor *supervisor, uint8_t order)
{
    if (write(supervisor->orders_fd, &order, 1) < 0 && errno != EPIPE)
        log_warning("a supervisor does not take orders: %s", strerrordesc_np(errno));
}

void supervisor_order_in(const char *directory, uint8_t order)
{
    AUTO_FREE char *path = xasprintf(ORDERS_PATH, directory);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        supervisor_order(&(struct supervisor){.orders_fd = fd}, order);
}

static bool read_outcome(const char *directory, struct outcome *ret)
{
    AUTO_FREE char *path = xasprintf(OUTCOME_PATH, directory);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, ret, sizeof(*ret)) != sizeof(*ret))
        return false;
    ret->diagnostics[sizeof(ret->diagnostics) - 1] = '\0';
    return ret->exit_status != EXIT_STATUS_UNFINISHED;
}

bool supervisor_reap(pid_t pid, const char *directory, struct outcome *ret)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (read_outcome(directory, ret))
        return status == 0;

    ret->exit_status = EXIT_STATUS_ABORTED;
    snprintf(ret->diagnostics, sizeof(ret->diagnostics),
             "the container was ended because its supervisor %s %d and recorded no exit",
             WIFSIGNALED(status) ? "was killed by signal" : "exited with code",
             WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return false;
}

int supervisor_end_leftover(const char *directory, struct error *err)
{
    AUTO_FREE char *path = xasprintf(ORDERS_PATH, directory);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENXIO || errno == ENOENT ? 0 : error_errno(err, "open %s", path);

    supervisor_order(&(struct supervisor){.orders_fd = fd}, SIGKILL);
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fd}, 1, LEFTOVER_WAIT_MS)) != 1)
        return error_set(err, ETIMEDOUT, "its supervisor does not exit");
    return 0;
}
