/* A daemon's YAML file, which `elastane local` shares with the user. Our lines carry a mark and
 * last for one run; a line of the user's that one of ours overrides is commented out meanwhile. */
#pragma once

#include <stdbool.h>

#include "common/base/arena.h"
#include "common/base/error.h"

struct assignment {
    const char *key;
    const char *value; /* as YAML, on one line */
    bool is_default;   /* gives way to a line of the user's */
};

struct assignments {
    struct assignment *items;
    size_t count;
};

/* Adds an assignment in place of any other of its key. */
void assign(struct arena *arena, struct assignments *list, struct assignment assignment);

/* The value assigned to a key, or NULL. */
const char *assigned_value(const struct assignments *list, const char *key);

/* What the file's `text` becomes for a run with these assignments. The caller frees it. */
char *settings_merge(const char *text, const struct assignments *list);

int settings_file_update(const char *path, const struct assignments *list, struct error *err);
