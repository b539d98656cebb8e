#include "nm/runner/applications.h"

#include <dirent.h>
#include <uthash.h>

#include "common/loop/clock.h"
#include "nm/runner/tree.h"

struct application {
    struct app_id id;
    struct applications *applications;
    size_t container_count;
    bool finished;
    struct event *log_expiry;
    UT_hash_handle hh;
};

struct applications {
    struct event_base *loop;
    struct workers *workers;
    const struct host *host;
    struct application *by_id;
};

static void discard_on_worker(void *path)
{
    discard_tree(path);
}

/* Takes `path`. */
static void discard(const struct applications *applications, char *path)
{
    workers_submit(applications->workers, discard_on_worker, free, path);
}

static void forget(struct applications *applications, struct application *application)
{
    HASH_DEL(applications->by_id, application);
    event_free(application->log_expiry);
    free(application);
}

static void on_log_expiry(UNUSED int fd, UNUSED short events, void *argument)
{
    struct application *application = argument;
    struct applications *applications = application->applications;
    discard(applications, application_log_directory(applications->host, application->id));
    forget(applications, application);
}

static struct application *find(const struct applications *applications, struct app_id id)
{
    struct application *application;
    HASH_FIND(hh, applications->by_id, &id, sizeof(id), application);
    return application;
}

static struct application *find_or_add(struct applications *applications, struct app_id id)
{
    struct application *application = find(applications, id);
    if (application)
        return application;
    application = NEW(struct application);
    application->id = id;
    application->applications = applications;
    application->log_expiry = evtimer_new(applications->loop, on_log_expiry, application);
    HASH_ADD(hh, applications->by_id, id, sizeof(id), application);
    return application;
}

static void adopt_old_logs(struct applications *applications)
{
    DIR *directory = opendir(applications->host->log_dir);
    if (!directory)
        return;
    struct app_id id;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (parse_app_id(entry->d_name, &id, &(struct error){0}) == 0)
            timer_start(find_or_add(applications, id)->log_expiry,
                        applications->host->settings->log_retention_ms);
    closedir(directory);
}

struct applications *applications_new(struct event_base *loop, struct workers *workers,
                                      const struct host *host)
{
    struct applications *applications = NEW(struct applications);
    *applications = (struct applications){.loop = loop, .workers = workers, .host = host};
    adopt_old_logs(applications);
    return applications;
}

void applications_free(struct applications *applications)
{
    struct application *application, *next;
    HASH_ITER(hh, applications->by_id, application, next)
        forget(applications, application);
    free(applications);
}

static void clean_up_if_over(const struct applications *applications,
                             const struct application *application)
{
    if (!application->finished || application->container_count > 0)
        return;
    discard(applications, application_directory(applications->host, application->id));
    timer_start(application->log_expiry, applications->host->settings->log_retention_ms);
}

void applications_add_container(struct applications *applications, struct container_id id)
{
    struct application *application = find_or_add(applications, id.attempt.app);
    application->container_count++;
    event_del(application->log_expiry);
}

void applications_remove_container(struct applications *applications, struct container_id id)
{
    struct application *application = find(applications, id.attempt.app);
    application->container_count--;
    discard(applications, container_directory(applications->host, id));
    clean_up_if_over(applications, application);
}

void applications_finish(struct applications *applications, struct app_id id)
{
    struct application *application = find(applications, id);
    if (!application || application->finished)
        return;
    application->finished = true;
    clean_up_if_over(applications, application);
}
