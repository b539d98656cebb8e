/* A daemon's settings are one table, which gives parsing, validation and the reference. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "common/base/arena.h"
#include "common/base/error.h"

struct setting;

/* One value on its way from a file into its field. */
struct setting_value {
    const struct setting *setting;
    const char *text;
    void *field;
    const char *directory; /* of the settings file */
    struct arena *arena;   /* for whatever the field points to */
};

struct setting_type {
    int (*parse)(const struct setting_value *value, struct error *err);
    size_t list_size; /* of a list's field, to which `parse` appends; 0 for a single value */
};

struct setting {
    const char *key;
    const struct setting_type *type;
    size_t offset;
    const char *initial; /* as in a file, a list's items apart by spaces; NULL leaves zeroes */
    const char *help;
    int64_t least, most;        /* for numbers; `most` is ignored if 0 */
    const char *const *choices; /* for setting_choice; ends with NULL */
};

extern const struct setting_type setting_flag;     /* bool */
extern const struct setting_type setting_count;    /* int64_t */
extern const struct setting_type setting_memory;   /* int64_t, MB */
extern const struct setting_type setting_duration; /* int64_t, ms */
extern const struct setting_type setting_choice;   /* an enum, by its place in `choices` */
extern const struct setting_type setting_text;     /* const char * */
extern const struct setting_type setting_path;     /* const char *, made absolute */
extern const struct setting_type setting_address;  /* struct address */
extern const struct setting_type setting_names;    /* struct text_list */

/* Fills the zeroed `settings` from the defaults of `table`, which ends with a zeroed row, and
 * then from a YAML file. An error names the file and the line. */
int settings_load(const struct setting *table, const char *path, void *settings,
                  struct arena *arena, struct error *err);

/* Prints a settings file that explains every key and leaves each at its default. */
void settings_describe(const struct setting *table, FILE *out);
