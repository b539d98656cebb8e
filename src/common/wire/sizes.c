#include "common/wire/sizes.h"

#define MEMORY_NAME "memory-mb"
#define VCORES_NAME "vcores"

bool is_built_in_resource(const char *name)
{
    return text_equal(name, MEMORY_NAME) || text_equal(name, VCORES_NAME);
}

struct resources target_from_pb(const Pb__Resource *resource, struct text_list names,
                                struct resources present)
{
    if (!resource)
        return NO_RESOURCES;
    struct resources size = present;
    size.memory_mb = resource->memory;
    size.vcores = resource->virtual_cores;
    for (size_t i = 0; i < resource->n_resource_value_map; i++)
        for (size_t slot = 0; slot < names.count; slot++)
            if (text_equal(resource->resource_value_map[i]->key, names.items[slot]))
                size.named[slot] = resource->resource_value_map[i]->value;
    return size;
}

struct resources resources_from_pb(const Pb__Resource *resource)
{
    return target_from_pb(resource, resource_names, NO_RESOURCES);
}

int resources_check_pb(const Pb__Resource *resource, struct text_list names, struct error *err)
{
    for (size_t i = 0; resource && i < resource->n_resource_value_map; i++) {
        const Pb__ResourceInformation *amount = resource->resource_value_map[i];
        if (!amount->value || is_built_in_resource(amount->key))
            continue;
        if (resource_find(names, amount->key, err) < 0)
            return -1;
        if (amount->units && *amount->units)
            return error_set(err, ERR_INVALID_RESOURCE_REQUEST,
                             "%s is a plain count, and takes no unit such as \"%s\"", amount->key,
                             amount->units);
    }
    return 0;
}

void resources_pb_add(struct arena *arena, Pb__Resource *resource, const char *name, int64_t count)
{
    Pb__ResourceInformation *amount = PB_NEW(arena, resource_information);
    amount->key = arena_strdup(arena, name);
    PB_SET(amount, value, count);
    PB_APPEND(arena, resource, resource_value_map, amount);
}

Pb__Resource *target_to_pb(struct arena *arena, struct text_list names, struct resources size)
{
    Pb__Resource *record = PB_NEW(arena, resource);
    PB_SET(record, memory, size.memory_mb);
    PB_SET(record, virtual_cores, MIN(size.vcores, INT32_MAX));
    for (size_t slot = 0; slot < names.count; slot++)
        resources_pb_add(arena, record, names.items[slot], size.named[slot]);
    return record;
}

/* A stock client logs a warning for each name that it has not been configured with. */
Pb__Resource *resources_to_pb(struct arena *arena, struct resources size)
{
    Pb__Resource *record = target_to_pb(arena, (struct text_list){0}, size);
    for (size_t slot = 0; slot < resource_names.count; slot++)
        if (size.named[slot])
            resources_pb_add(arena, record, resource_names.items[slot], size.named[slot]);
    return record;
}

static Pb__ResourceTypeInfo *resource_type(struct arena *arena, const char *name, const char *units)
{
    Pb__ResourceTypeInfo *type = PB_NEW(arena, resource_type_info);
    type->name = (char *)name;
    type->units = (char *)units;
    PB_SET(type, type, PB__RESOURCE_TYPES__COUNTABLE);
    return type;
}

Pb__ResourceTypeInfo **resource_types_to_pb(struct arena *arena, size_t *ret_count)
{
    Pb__ResourceTypeInfo **types = ARENA_ARRAY(arena, Pb__ResourceTypeInfo *, RESOURCE_KINDS);
    types[RESOURCE_MEMORY] = resource_type(arena, MEMORY_NAME, "Mi");
    types[RESOURCE_VCORES] = resource_type(arena, VCORES_NAME, "");
    for (size_t slot = 0; slot < resource_names.count; slot++)
        types[RESOURCE_FIRST_NAMED + slot] = resource_type(arena, resource_names.items[slot], "");
    *ret_count = RESOURCE_FIRST_NAMED + resource_names.count;
    return types;
}
