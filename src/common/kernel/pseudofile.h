/* The small text files of /proc and of cgroups. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

bool pseudofile_exists(const char *directory, const char *file);

/* The caller frees the text. */
char *pseudofile_read(const char *directory, const char *file, struct error *err);
int pseudofile_read_number(const char *directory, const char *file, int64_t *ret,
                           struct error *err);

int pseudofile_write(const char *directory, const char *file, const char *text, struct error *err);
int pseudofile_write_number(const char *directory, const char *file, int64_t number,
                            struct error *err);

/* The number on the line of `text` that starts with `key` and a blank; 0 if there is none. */
int64_t field_value(const char *text, const char *key);

/* The sum of field_value() over `keys`, which ends with NULL. */
int64_t field_sum(const char *text, const char *const *keys);

/* Reads the next of a blank-separated list of numbers, and moves *at past it. */
bool next_number(const char **at, int64_t *ret);
