/* Allocation that cannot fail: a process that is out of memory aborts. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "common/base/cleanup.h"

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xreallocarray(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* Frees *field and stores a copy of `text`, which may be NULL. */
void replace_text(char **field, const char *text);

/* A run of bytes. Who owns them is for each holder to say. */
struct bytes {
    uint8_t *data;
    size_t length;
};

/* Frees field->data and stores a copy of `value`. */
void replace_bytes(struct bytes *field, struct bytes value);
