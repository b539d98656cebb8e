#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy, since `cause` and the arguments may point into `err`. */
static PRINTF_LIKE(4, 0) struct error *compose(struct error *err, int code, const char *cause,
                                               const char *format, va_list arguments)
{
    struct error result = {.code = code};
    vsnprintf(result.message, sizeof(result.message), format, arguments);
    size_t used = strlen(result.message);
    if (cause)
        snprintf(result.message + used, sizeof(result.message) - used, ": %s", cause);
    *err = result;
    return err;
}

struct error *error_format(struct error *err, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, code, NULL, format, arguments);
    va_end(arguments);
    return err;
}

struct error *error_format_errno(struct error *err, const char *format, ...)
{
    int code = errno;
    char description[128];
    va_list arguments;
    va_start(arguments, format);
    compose(err, code, strerror_r(code, description, sizeof(description)), format, arguments);
    va_end(arguments);
    return err;
}

struct error *error_prefix(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->code, err->message, format, arguments);
    va_end(arguments);
    return err;
}
