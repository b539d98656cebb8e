#include "common/base/resources.h"

#include <inttypes.h>
#include <stdio.h>

struct resources resources_round_up(struct resources size, struct resources step)
{
    size = resources_max(size, step);
    return (struct resources){roundup(size.memory_mb, step.memory_mb),
                              roundup(size.vcores, step.vcores)};
}

struct label resources_label(struct resources size)
{
    struct label label;
    snprintf(label.text, sizeof(label.text), "%" PRId64 " MB, %" PRId64 " vcore%s", size.memory_mb,
             size.vcores, size.vcores == 1 ? "" : "s");
    return label;
}
