/* A growing array of any type. A zeroed one is empty. */
#pragma once

#include <string.h>

#include "common/base/memory.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a declared name
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Declares `item` as a pointer to each element in turn. The body must not push. */
#define VECTOR_FOREACH(item, vector)                                                               \
    for (typeof(*(vector)->items) *item = (vector)->items;                                         \
         item && item < (vector)->items + (vector)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define VECTOR_PUSH(vector, ...)                                                                   \
    do {                                                                                           \
        typeof(vector) into_ = (vector);                                                           \
        if (into_->count == into_->capacity) {                                                     \
            into_->capacity = into_->capacity * 2 + 4;                                             \
            into_->items = xreallocarray(into_->items, into_->capacity, sizeof(*into_->items));    \
        }                                                                                          \
        into_->items[into_->count++] = (__VA_ARGS__);                                              \
    } while (0)

#define VECTOR_DROP_FIRST(vector, dropped)                                                         \
    do {                                                                                           \
        typeof(vector) from_ = (vector);                                                           \
        from_->count -= (dropped);                                                                 \
        if (from_->count)                                                                          \
            memmove(from_->items, from_->items + (dropped), from_->count * sizeof(*from_->items)); \
    } while (0)

#define VECTOR_CLEAR(vector)                                                                       \
    do {                                                                                           \
        free(TAKE((vector)->items));                                                               \
        (vector)->count = (vector)->capacity = 0;                                                  \
    } while (0)
