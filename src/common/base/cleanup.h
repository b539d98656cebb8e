/* Scope-bound ownership, and the few macros that every file wants. */
#pragma once

#include <stddef.h>

#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_pointer)
#define AUTO_CLOSE AUTO(close_descriptor)

/* Moves a pointer or a descriptor out of a variable, so that its cleanup does nothing. */
#define TAKE(variable) TAKE_LEAVING(variable, NULL)
#define TAKE_FD(variable) TAKE_LEAVING(variable, -1)
#define TAKE_LEAVING(variable, empty)                                                              \
    ({                                                                                             \
        typeof(variable) taken_ = (variable);                                                      \
        (variable) = (empty);                                                                      \
        taken_;                                                                                    \
    })

void free_pointer(void *variable);
void close_descriptor(const int *fd);
