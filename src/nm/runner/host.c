#include "nm/runner/host.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/user.h"
#include "nm/runner/supervision.h"
#include "nm/runner/tree.h"

char *container_directory(const struct host *host, struct container_id id)
{
    return xasprintf("%s/%s", host->containers_dir, container_label(id).text);
}

char *container_log_directory(const struct host *host, struct container_id id)
{
    return xasprintf("%s/%s/%s", host->log_dir, app_label(id.attempt.app).text,
                     container_label(id).text);
}

char *application_directory(const struct host *host, struct app_id id)
{
    return xasprintf("%s/%s", host->applications_dir, app_label(id).text);
}

char *application_log_directory(const struct host *host, struct app_id id)
{
    return xasprintf("%s/%s", host->log_dir, app_label(id).text);
}

static const char *claim_directory(struct host *host, const char *path, struct error *err)
{
    if (make_directories(path, 0755, err) < 0)
        return NULL;
    AUTO_FREE char *real_path = realpath(path, NULL);
    struct stat status;
    if (!real_path || stat(real_path, &status) < 0) {
        error_errno(err, "%s", path);
        return NULL;
    }
    if (geteuid() == 0 && (status.st_uid != 0 || status.st_mode & (S_IWGRP | S_IWOTH))) {
        error_set(err, EPERM, "nmd runs as root, so %s must be root's, and writable by no other",
                  path);
        return NULL;
    }
    return arena_strdup(&host->arena, real_path);
}

static int lock_work_directory(struct host *host, struct error *err)
{
    /* Private, or any user could hold the lock. */
    AUTO_FREE char *path = xasprintf("%s/lock", host->work_dir);
    if ((host->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return error_errno(err, "open %s", path);
    if (flock(host->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return 0;
    if (errno == EWOULDBLOCK)
        return error_set(err, EBUSY, "another nmd is using %s", host->work_dir);
    return error_errno(err, "lock %s", path);
}

static int open_enforcer(struct host *host, struct error *err)
{
    const struct runner_settings *settings = host->settings;
    bool wants_quotas = settings->cpu_limit == CPU_LIMIT_QUOTA;
    if (settings->enforcement != ENFORCEMENT_SAMPLING) {
        host->enforcer = enforcer_open_cgroups(host->work_dir,
                                               wants_quotas ? settings->capacity.vcores : 0, err);
        if (!host->enforcer && settings->enforcement == ENFORCEMENT_CGROUPS)
            return error_wrap(err, "cannot use cgroups");
        if (!host->enforcer)
            log_info("sampling memory, since cgroups cannot be used: %s", err->message);
    }
    if (!host->enforcer && !(host->enforcer = enforcer_open_sampling(host->work_dir, err)))
        return error_wrap(err, "cannot sample memory");

    if (!enforcer_limits_cpu(host->enforcer))
        log_at(wants_quotas ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
               "CPU is not limited: that takes a cgroup with the cpu controller");
    return 0;
}

static int end_leftover(const struct host *host, struct container_id id, struct error *err)
{
    log_warning("ending %s, which an earlier nmd left", container_label(id).text);
    AUTO_FREE char *directory = container_directory(host, id);
    struct enclosure *enclosure = enclosure_new(host->enforcer, container_label(id).text);
    bool ended = supervisor_end_leftover(directory, err) == 0 &&
                 enclosure_destroy(enclosure, false, err) == 0;
    enclosure_free(enclosure);
    return ended ? 0 : error_wrap(err, "end %s", container_label(id).text);
}

static int end_leftovers(const struct host *host, struct error *err)
{
    DIR *directory = opendir(host->containers_dir);
    if (!directory)
        return error_errno(err, "open %s", host->containers_dir);
    int result = 0;
    struct container_id id;
    for (const struct dirent *entry; result == 0 && (entry = readdir(directory));)
        if (parse_container_id(entry->d_name, &id, &(struct error){0}) == 0)
            result = end_leftover(host, id, err);
    closedir(directory);
    return result;
}

/* Others may pass through, but not look around. */
static const char *make_subdirectory(struct host *host, const char *name, struct error *err)
{
    const char *path = arena_printf(&host->arena, "%s/%s", host->work_dir, name);
    return make_directories(path, 0711, err) < 0 ? NULL : path;
}

/* By name, since the work directory might have been chosen carelessly, with others' files in it. */
static void remove_entries(const char *parent, const char *prefix)
{
    DIR *directory = opendir(parent);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        AUTO_FREE char *path = xasprintf("%s/%s", parent, entry->d_name);
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            discard_tree(path);
    }
    closedir(directory);
}

static void remove_work_files(const struct host *host)
{
    remove_entries(host->containers_dir, "container_");
    remove_entries(host->applications_dir, "application_");
    remove_entries(host->users_dir, "uid_");
}

static int set_up(struct host *host, struct error *err)
{
    AUTO_FREE char *own_user = user_name(geteuid());
    AUTO_FREE char *program = sibling_program(SUPERVISOR_PROGRAM, err);
    if (!program)
        return -1;
    host->own_user = arena_strdup(&host->arena, own_user);
    host->supervisor_program = arena_strdup(&host->arena, program);

    if (!(host->work_dir = claim_directory(host, host->settings->work_dir, err)) ||
        !(host->log_dir = claim_directory(host, host->settings->log_dir, err)) ||
        lock_work_directory(host, err) < 0 ||
        !(host->containers_dir = make_subdirectory(host, "containers", err)) ||
        !(host->applications_dir = make_subdirectory(host, "applications", err)) ||
        !(host->users_dir = make_subdirectory(host, "users", err)) ||
        open_enforcer(host, err) < 0 || end_leftovers(host, err) < 0)
        return -1;
    remove_work_files(host);
    return 0;
}

static void release(struct host *host)
{
    enforcer_close(host->enforcer);
    close_descriptor(&host->lock_fd);
    arena_clear(&host->arena);
    free(host);
}

struct host *host_open(const struct runner_settings *settings, struct error *err)
{
    struct host *host = NEW(struct host);
    *host = (struct host){.settings = settings, .lock_fd = -1};
    if (set_up(host, err) < 0) {
        release(host);
        return NULL;
    }
    return host;
}

void host_close(struct host *host)
{
    remove_work_files(host);
    release(host);
}
