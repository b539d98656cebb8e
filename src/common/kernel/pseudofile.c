#include "common/kernel/pseudofile.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"

enum {
    LARGEST_FILE_BYTES = 64 << 20
};

bool pseudofile_exists(const char *directory, const char *file)
{
    AUTO_FREE char *path = xasprintf("%s/%s", directory, file);
    return access(path, F_OK) == 0;
}

char *pseudofile_read(const char *directory, const char *file, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", directory, file);
    struct bytes content;
    if (file_read(AT_FDCWD, path, LARGEST_FILE_BYTES, &content, err) < 0)
        return NULL;
    return (char *)content.data;
}

int pseudofile_read_number(const char *directory, const char *file, int64_t *ret, struct error *err)
{
    AUTO_FREE char *text = pseudofile_read(directory, file, err);
    if (!text)
        return -1;
    const char *at = text;
    if (!next_number(&at, ret))
        return error_set(err, EINVAL, "%s/%s holds no number", directory, file);
    return 0;
}

int pseudofile_write(const char *directory, const char *file, const char *text, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", directory, file);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || TEMP_FAILURE_RETRY(write(fd, text, strlen(text))) < 0)
        return error_errno(err, "write \"%s\" to %s", text, path);
    return 0;
}

int pseudofile_write_number(const char *directory, const char *file, int64_t number,
                            struct error *err)
{
    AUTO_FREE char *text = xasprintf("%" PRId64, number);
    return pseudofile_write(directory, file, text, err);
}

int64_t field_value(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && isblank((unsigned char)at[length]))
            return strtoll(at + length, NULL, 10);
    return 0;
}

int64_t field_sum(const char *text, const char *const *keys)
{
    int64_t sum = 0;
    for (; *keys; keys++)
        sum += field_value(text, *keys);
    return sum;
}

bool next_number(const char **at, int64_t *ret)
{
    char *end;
    int64_t number = strtoll(*at, &end, 10);
    if (end == *at)
        return false;
    *at = end;
    *ret = number;
    return true;
}
