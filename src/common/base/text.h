#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* A short string returned by value. `f(x).text` lives until the end of the statement, which is
 * long enough to pass it to printf. */
struct label {
    char text[160];
};

struct text_list {
    const char **items;
    size_t count;
};

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_list_contains(struct text_list list, const char *text);

/* Replaces control characters with '?' in place, so that a user's text can neither forge a log
 * line nor drive a terminal. Returns `text`. */
char *text_defuse(char *text);

/* The fewest insertions, deletions and substitutions that turn one word into the other. */
size_t text_distance(const char *a, const char *b);
