#include "common/base/resources.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/units.h"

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
    return resources_label_by(resource_names, size);
}

struct label resources_label_by(struct text_list names, struct resources size)
{
    struct label label = {""};
    append_amount(&label, size.memory_mb, "MB");
    append_amount(&label, size.vcores, size.vcores == 1 ? "vcore" : "vcores");
    for (size_t i = 0; i < names.count; i++)
        if (size.named[i])
            append_amount(&label, size.named[i], names.items[i]);
    return label;
}

int resource_find(struct text_list names, const char *name, struct error *err)
{
    for (size_t slot = 0; slot < names.count; slot++)
        if (text_equal(names.items[slot], name))
            return (int)slot;
    return error_set(err, ERR_INVALID_RESOURCE_REQUEST,
                     "there is no resource named \"%.*s\" (see `resources` in the settings of rmd)",
                     RESOURCE_NAME_SIZE, name);
}

int resource_check_new_name(struct text_list names, const char *name, struct error *err)
{
    static const char *const built_in[] = {"memory", "memory-mb", "vcore", "vcores"};
    static const char characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    size_t length = strlen(name);
    if (!length || length >= RESOURCE_NAME_SIZE || strspn(name, characters) != length)
        return error_set(err, EINVAL,
                         "\"%s\" is not a resource's name, which has up to %d letters, digits and "
                         "-_./",
                         name, RESOURCE_NAME_SIZE - 1);
    for (size_t i = 0; i < ARRAY_LENGTH(built_in); i++)
        if (text_equal(name, built_in[i]))
            return error_set(err, EINVAL, "%s is built in, and is not a named resource", name);
    if (text_list_contains(names, name))
        return error_set(err, EINVAL, "%s is given twice", name);
    if (names.count == NAMED_RESOURCES)
        return error_set(err, EINVAL, "there can be at most %d named resources", NAMED_RESOURCES);
    return 0;
}

int parse_resource_count(char *text, int64_t *ret, struct error *err)
{
    char *count = strchr(text, '=');
    if (!count)
        return error_set(err, EINVAL, "\"%s\" is not NAME=COUNT, such as yarn.io/gpu=2", text);
    *count++ = '\0';
    return parse_integer(count, 0, INT32_MAX, ret, err);
}
