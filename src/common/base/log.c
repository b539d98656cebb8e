#include "common/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "common/base/text.h"

const char *const log_level_names[] = {"debug", "info", "warning", "error", NULL};
enum log_level log_threshold = LOG_LEVEL_INFO;

void log_write(enum log_level level, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    struct timespec now;
    struct tm utc;
    char stamp[32];
    timespec_get(&now, TIME_UTC);
    strftime(stamp, sizeof(stamp), "%FT%T", gmtime_r(&now.tv_sec, &utc));
    fprintf(stderr, "%s.%03ldZ %s %s\n", stamp, now.tv_nsec / 1000000, log_level_names[level],
            text_defuse(message));
}
