#include "nm/enforce/enforce.h"

#include <dirent.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/kernel/cgroup.h"
#include "nm/enforce/backend.h"

/* FNV-1a */
uint64_t hash_text(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return hash;
}

static int64_t count_cpus(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
        return sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT(&allowed);
}

static struct enforcer *open_backend(const struct backend *backend, const char *identity,
                                     int64_t quota_vcores, struct error *err)
{
    struct enforcer *enforcer = NEW(struct enforcer);
    enforcer->backend = backend;
    enforcer->quota_vcores = quota_vcores;
    enforcer->cpu_time_us = count_cpus() * CPU_PERIOD_US;
    snprintf(enforcer->name.text, sizeof(enforcer->name.text), "elastane-%016" PRIx64,
             hash_text(identity));
    if (backend->open(enforcer, err) < 0) {
        enforcer_close(enforcer);
        return NULL;
    }
    return enforcer;
}

static int destroy_leftovers(const struct enforcer *enforcer, const char *parent, struct error *err)
{
    DIR *directory = opendir(parent);
    if (!directory)
        return error_errno(err, "open %s", parent);
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(directory));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
            continue;
        struct enclosure *leftover = enclosure_new(enforcer, entry->d_name);
        result = enclosure_destroy(leftover, false, err);
        enclosure_free(leftover);
    }
    closedir(directory);
    return result;
}

/* Permissions do not tell the whole story, so try what a container needs. */
static int probe(const struct enforcer *enforcer, struct error *err)
{
    struct enclosure *trial = enclosure_new(enforcer, "probe");
    int result = enclosure_create(trial, (struct resources){128, 1}, err);
    if (enclosure_destroy(trial, true, result < 0 ? &(struct error){0} : err) < 0)
        result = -1;
    enclosure_free(trial);
    return result;
}

struct enforcer *enforcer_open_cgroups(const char *identity, int64_t quota_vcores,
                                       struct error *err)
{
    const struct backend *backend = cgroup_memory_is_v1() ? &cgroup_v1_backend : &cgroup_v2_backend;
    struct enforcer *enforcer = open_backend(backend, identity, quota_vcores, err);
    if (!enforcer)
        return NULL;

    int result = 0;
    for (size_t i = 0; result == 0 && i < enforcer->parent_count; i++)
        result = destroy_leftovers(enforcer, enforcer->parents[i], err);
    if (result < 0 || probe(enforcer, err) < 0) {
        enforcer_close(enforcer);
        return NULL;
    }
    return enforcer;
}

struct enforcer *enforcer_open_sampling(const char *identity, struct error *err)
{
    return open_backend(&sampling_backend, identity, 0, err);
}

void enforcer_close(struct enforcer *enforcer)
{
    if (!enforcer)
        return;
    for (size_t i = 0; i < enforcer->parent_count; i++) {
        struct error err;
        if (cgroup_remove(enforcer->parents[i], &err) < 0)
            log_warning("a cgroup is left behind: %s", err.message);
        free(enforcer->parents[i]);
    }
    if (enforcer->backend->close)
        enforcer->backend->close(enforcer);
    free(enforcer);
}

const char *enforcer_name(const struct enforcer *enforcer)
{
    return enforcer->backend->name;
}

bool enforcer_limits_cpu(const struct enforcer *enforcer)
{
    return enforcer->limits_cpu;
}

int64_t enforcer_inspection_interval_ms(const struct enforcer *enforcer)
{
    return enforcer->backend->inspection_interval_ms;
}
