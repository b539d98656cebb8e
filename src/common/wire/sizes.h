/* Sizes on the wire. Named resources travel by name, since each process has its own slots. */
#pragma once

#include "common/base/resources.h"
#include "common/wire/message.h"
#include "proto/records.pb-c.h"

/* By resource_names. What it does not know is dropped, and a count of 0 is left out. */
struct resources resources_from_pb(const Pb__Resource *resource);
Pb__Resource *resources_to_pb(struct arena *arena, struct resources size);

/* A named resource that the record leaves out stays as in `present`, so a target that is written
 * states every name. */
struct resources target_from_pb(const Pb__Resource *resource, struct text_list names,
                                struct resources present);
Pb__Resource *target_to_pb(struct arena *arena, struct text_list names, struct resources size);

/* Refuses a record of which a reading by `names` would drop or misread something. */
int resources_check_pb(const Pb__Resource *resource, struct text_list names, struct error *err);

void resources_pb_add(struct arena *arena, Pb__Resource *resource, const char *name, int64_t count);

/* Stock lists memory and vcores among the named resources too. */
bool is_built_in_resource(const char *name);

/* Memory, vcores and resource_names. */
Pb__ResourceTypeInfo **resource_types_to_pb(struct arena *arena, size_t *ret_count);
