#include "nm/runner/instance.h"

#include <inttypes.h>
#include <signal.h>

#include "common/base/log.h"
#include "nm/runner/launch.h"
#include "nm/runner/logs.h"

void instance_init(struct instance *instance, const struct host *host, const struct launch *launch)
{
    *instance = (struct instance){
        .host = host,
        .id = launch->id,
        .enclosure = enclosure_new(host->enforcer, container_label(launch->id).text),
        .supervisor = NO_SUPERVISOR,
        .vacated = true,
    };
    instance->launch = launch_copy(launch, &instance->launch_arena);
}

void instance_clear(struct instance *instance)
{
    arena_clear(&instance->launch_arena);
    enclosure_free(instance->enclosure);
    size_file_clear(&instance->size_file);
    free(instance->diagnostics);
}

static void conclude(struct instance *instance, int exit_status, const char *diagnostics)
{
    if (instance->diagnostics)
        return;
    instance->exit_status = exit_status;
    instance->diagnostics = text_defuse(xstrdup(diagnostics));
}

static void conclude_oom_kill(struct instance *instance)
{
    AUTO_FREE char *text = xasprintf("out of memory: the kernel killed a process of the container, "
                                     "whose limit was %" PRId64 " MB",
                                     instance->enclosure->size.memory_mb);
    conclude(instance, EXIT_STATUS_OUT_OF_MEMORY, text);
}

static void conclude_over_limit(struct instance *instance, int64_t used_mb)
{
    AUTO_FREE char *text = xasprintf("out of memory: the container used %" PRId64
                                     " MB, and its limit was %" PRId64 " MB",
                                     used_mb, instance->enclosure->size.memory_mb);
    conclude(instance, EXIT_STATUS_OUT_OF_MEMORY, text);
}

static void plan_entry(struct plan *plan, const struct enclosure *enclosure, struct arena *arena)
{
    plan->numbers.mark = enclosure->mark;
    for (size_t i = 0; i < enclosure->cgroup_count; i++)
        ARENA_APPEND(arena, plan->cgroup_entries.items, plan->cgroup_entries.count,
                     arena_printf(arena, "%s/%s", enclosure->cgroups[i], enclosure->entry_file));
}

static int launch(struct instance *instance, struct arena *arena, struct error *err)
{
    const struct host *host = instance->host;
    struct plan plan;
    if (launch_prepare(host, &instance->launch, arena, &instance->size_file, &plan, err) < 0 ||
        enclosure_create(instance->enclosure, instance->launch.size, err) < 0)
        return -1;
    plan_entry(&plan, instance->enclosure, arena);

    AUTO_FREE char *directory = container_directory(host, instance->id);
    if (supervisor_spawn(host->supervisor_program, directory, &plan, &instance->supervisor, err) <
        0)
        return -1;
    instance->enclosure->supervisor = instance->supervisor.pid;
    return 0;
}

void instance_start(struct instance *instance)
{
    struct error err;
    if (launch(instance, &instance->launch_arena, &err) < 0)
        conclude(instance, EXIT_STATUS_LAUNCH_FAILED, err.message);
    arena_clear(&instance->launch_arena);
}

/* If this fails, the file still shows no more than the container may have. */
static void show_size(struct instance *instance, struct resources target)
{
    struct error err;
    struct size_notice notice = {instance->enclosure->size, target};
    if (size_file_show(&instance->size_file, notice, &err) < 0)
        log_warning("%s: %s", container_label(instance->id).text, err.message);
}

/* The file must never promise more than the kernel allows, so it falls first and rises last. */
static int change_size(struct instance *instance, struct resources target, struct error *err)
{
    struct size_notice least = {.size = resources_min(instance->enclosure->size, target)};
    if (enclosure_check_fit(instance->enclosure, target, err) < 0 ||
        size_file_show(&instance->size_file, least, err) < 0)
        return -1;
    return enclosure_resize(instance->enclosure, target, err);
}

int instance_resize(struct instance *instance, struct resources target, struct error *err)
{
    int result = change_size(instance, target, err);
    show_size(instance, result < 0 && err->code == EBUSY ? target : NO_RESOURCES);
    return result;
}

void instance_withdraw_target(struct instance *instance)
{
    show_size(instance, NO_RESOURCES);
}

int instance_inspect(struct instance *instance, int64_t *ret_used_mb, struct error *err)
{
    struct inspection inspection;
    if (enclosure_inspect(instance->enclosure, &inspection, err) < 0)
        return -1;
    if (inspection.saw_oom_kill)
        conclude_oom_kill(instance);
    if (inspection.over_limit)
        conclude_over_limit(instance, inspection.used_mb);
    if (instance->diagnostics)
        supervisor_order(&instance->supervisor, SIGKILL);
    *ret_used_mb = inspection.used_mb;
    return 0;
}

static void reap(struct instance *instance)
{
    AUTO_FREE char *directory = container_directory(instance->host, instance->id);
    struct outcome outcome;
    instance->vacated =
        supervisor_reap(TAKE_LEAVING(instance->supervisor.pid, 0), directory, &outcome);
    if (enclosure_saw_oom_kill(instance->enclosure))
        conclude_oom_kill(instance);
    conclude(instance, outcome.exit_status, outcome.diagnostics);

    /* Whoever runs a verbatim command reads its output as it comes. */
    if (instance->exit_status > 0 && !instance->launch.verbatim) {
        AUTO_FREE char *log_dir = container_log_directory(instance->host, instance->id);
        append_stderr_tails(&instance->diagnostics, log_dir);
    }
}

int instance_finish(struct instance *instance, struct error *err)
{
    if (instance->supervisor.pid)
        reap(instance);
    return enclosure_destroy(instance->enclosure, instance->vacated, err);
}
