#include "common/wire/convert.h"

struct app_id app_id_from_pb(const Pb__ApplicationId *id)
{
    return id ? (struct app_id){id->cluster_timestamp, id->id} : (struct app_id){0};
}

struct attempt_id attempt_id_from_pb(const Pb__ApplicationAttemptId *id)
{
    if (!id)
        return (struct attempt_id){0};
    return (struct attempt_id){app_id_from_pb(id->application_id), id->attempt_id};
}

struct container_id container_id_from_pb(const Pb__ContainerId *id)
{
    if (!id)
        return (struct container_id){0};
    return (struct container_id){attempt_id_from_pb(id->app_attempt_id), id->id};
}

struct resources resources_from_pb(const Pb__Resource *resource)
{
    return resource ? (struct resources){resource->memory, resource->virtual_cores} : NO_RESOURCES;
}

int address_from_pb(const Pb__NodeId *id, struct address *ret, struct error *err)
{
    if (!id || !id->host)
        return error_set(err, EINVAL, "the node id is missing");
    return address_set(ret, id->host, id->port, err);
}

Pb__ApplicationId *app_id_to_pb(struct arena *arena, struct app_id id)
{
    Pb__ApplicationId *record = PB_NEW(arena, application_id);
    PB_SET(record, id, id.number);
    PB_SET(record, cluster_timestamp, id.cluster_time);
    return record;
}

Pb__ApplicationAttemptId *attempt_id_to_pb(struct arena *arena, struct attempt_id id)
{
    Pb__ApplicationAttemptId *record = PB_NEW(arena, application_attempt_id);
    record->application_id = app_id_to_pb(arena, id.app);
    PB_SET(record, attempt_id, id.number);
    return record;
}

Pb__ContainerId *container_id_to_pb(struct arena *arena, struct container_id id)
{
    Pb__ContainerId *record = PB_NEW(arena, container_id);
    record->app_attempt_id = attempt_id_to_pb(arena, id.attempt);
    PB_SET(record, id, id.number);
    return record;
}

Pb__Resource *resources_to_pb(struct arena *arena, struct resources size)
{
    Pb__Resource *record = PB_NEW(arena, resource);
    PB_SET(record, memory, size.memory_mb);
    PB_SET(record, virtual_cores, MIN(size.vcores, INT32_MAX));
    return record;
}

Pb__NodeId *address_to_pb(struct arena *arena, const struct address *address)
{
    Pb__NodeId *record = PB_NEW(arena, node_id);
    record->host = arena_strdup(arena, address->host);
    PB_SET(record, port, address->port);
    return record;
}

Pb__Priority *priority_to_pb(struct arena *arena, int32_t priority)
{
    Pb__Priority *record = PB_NEW(arena, priority);
    PB_SET(record, priority, priority);
    return record;
}

Pb__Container *sized_container_to_pb(struct arena *arena, struct container_id id, int32_t version,
                                     struct resources size)
{
    Pb__Container *record = PB_NEW(arena, container);
    record->id = container_id_to_pb(arena, id);
    record->resource = resources_to_pb(arena, size);
    PB_SET(record, version, version);
    return record;
}
