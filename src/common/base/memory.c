#include "common/base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xmalloc(size_t size)
{
    return or_abort(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
    return or_abort(calloc(count ?: 1, size));
}

void *xreallocarray(void *array, size_t count, size_t size)
{
    return or_abort(reallocarray(array, count ?: 1, size));
}

char *xstrdup(const char *text)
{
    return or_abort(strdup(text));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_abort(length < 0 ? NULL : text);
}

void replace_text(char **field, const char *text)
{
    char *copy = text ? xstrdup(text) : NULL;
    free(*field);
    *field = copy;
}

void replace_bytes(struct bytes *field, struct bytes value)
{
    uint8_t *copy = value.length ? memcpy(xmalloc(value.length), value.data, value.length) : NULL;
    free(field->data);
    *field = (struct bytes){copy, value.length};
}

void free_pointer(void *variable)
{
    free(*(void **)variable);
}

void close_descriptor(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}
