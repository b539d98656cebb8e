#include "common/base/resources.h"

#include <inttypes.h>
#include <stdio.h>

struct text_list resource_names;

struct resources resources_round_up(struct resources size, struct resources step)
{
    size.memory_mb = roundup(MAX(size.memory_mb, step.memory_mb), step.memory_mb);
    size.vcores = roundup(MAX(size.vcores, step.vcores), step.vcores);
    return size;
}

static void append_amount(struct label *label, int64_t amount, const char *unit)
{
    size_t used = strlen(label->text);
    if (amount < UNLIMITED / 2)
        snprintf(label->text + used, sizeof(label->text) - used, "%s%" PRId64 " %s",
                 used ? ", " : "", amount, unit);
}

struct label resources_label(struct resources size)
{
    struct label label = {""};
    append_amount(&label, size.memory_mb, "MB");
    append_amount(&label, size.vcores, size.vcores == 1 ? "vcore" : "vcores");
    for (size_t i = 0; i < resource_names.count; i++)
        if (size.named[i])
            append_amount(&label, size.named[i], resource_names.items[i]);
    return label;
}
