#include "common/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Far above real use, and low enough that sums over a cluster cannot overflow. */
#define QUANTITY_MAX (INT64_C(1) << 40)

struct unit {
    const char *spellings[4];
    int64_t multiplier, divisor;
};

struct dimension {
    const char *expected;
    struct unit units[6]; /* largest first */
};

static const struct dimension memory = {
    "a size such as 512m or 4g",
    {
        {{"t", "tb", "ti", "tib"}, 1 << 20, 1},
        {{"g", "gb", "gi", "gib"}, 1 << 10, 1},
        {{"m", "mb", "mi", "mib"}, 1, 1},
        {{""}, 1, 1},
        {{"k", "kb", "ki", "kib"}, 1, 1 << 10},
    },
};

static const struct dimension duration = {
    "a time such as 250ms, 30s or 10m",
    {
        {{"d"}, 86400000, 1},
        {{"h"}, 3600000, 1},
        {{"m", "min"}, 60000, 1},
        {{"s", "sec"}, 1000, 1},
        {{"ms"}, 1, 1},
    },
};

static const struct unit *find_unit(const struct dimension *dimension, const char *name)
{
    for (const struct unit *unit = dimension->units; unit->divisor; unit++)
        for (size_t i = 0; i < ARRAY_LENGTH(unit->spellings) && unit->spellings[i]; i++)
            if (strcasecmp(name, unit->spellings[i]) == 0)
                return unit;
    return NULL;
}

/* Works in integers, so that the result depends on neither rounding nor the locale. */
static int parse_quantity(const struct dimension *dimension, const char *text, int64_t *ret,
                          struct error *err)
{
    enum {
        DIGITS_MAX = 18
    };
    __int128 mantissa = 0, scale = 1;
    int digits = 0;
    bool in_fraction = false;
    const char *at = text;
    for (; isdigit((unsigned char)*at) || (*at == '.' && !in_fraction); at++) {
        if (*at == '.') {
            in_fraction = true;
            continue;
        }
        if (++digits > DIGITS_MAX)
            return error_set(err, ERANGE, "\"%s\" has too many digits", text);
        mantissa = mantissa * 10 + (*at - '0');
        scale *= in_fraction ? 10 : 1;
    }

    const struct unit *unit = find_unit(dimension, at + strspn(at, " "));
    if (!digits || !unit)
        return error_set(err, EINVAL, "\"%s\" is not %s", text, dimension->expected);

    scale *= unit->divisor;
    __int128 value = (mantissa * unit->multiplier + scale - 1) / scale;
    if (value > QUANTITY_MAX)
        return error_set(err, ERANGE, "\"%s\" is too large", text);
    *ret = (int64_t)value;
    return 0;
}

int parse_integer(const char *text, int64_t least, int64_t most, int64_t *ret, struct error *err)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end)
        return error_set(err, EINVAL, "\"%s\" is not a whole number", text);
    if (errno || value < least || value > most)
        return error_set(err, ERANGE, "%s is not between %" PRId64 " and %" PRId64, text, least,
                         most);
    *ret = value;
    return 0;
}

int parse_memory(const char *text, int64_t *ret_mb, struct error *err)
{
    return parse_quantity(&memory, text, ret_mb, err);
}

int parse_duration(const char *text, int64_t *ret_ms, struct error *err)
{
    return parse_quantity(&duration, text_equal(text, "0") ? "0s" : text, ret_ms, err);
}

struct label memory_label(int64_t mb)
{
    struct label label;
    snprintf(label.text, sizeof(label.text), "%" PRId64 " MB", mb);
    return label;
}

struct label duration_label(int64_t ms)
{
    const struct unit *unit = duration.units;
    while (unit->multiplier > 1 && (ms == 0 || ms % unit->multiplier))
        unit++;

    struct label label;
    snprintf(label.text, sizeof(label.text), "%" PRId64 "%s", ms / unit->multiplier,
             unit->spellings[0]);
    return label;
}
