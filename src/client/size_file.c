/* A worker's view of its container's size. */
#include <libgen.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "client/result.h"
#include "common/base/file.h"
#include "common/base/units.h"

enum {
    FILE_BYTES_MAX = 4096
};

struct elastane_size_file {
    char *path;
    int inotify_fd;
};

/* Watches the directory, since each change puts a new file in the old one's place. */
static int watch_directory(const char *path, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (fd < 0 || inotify_add_watch(fd, dirname(copy), IN_MOVED_TO) < 0)
        return error_errno(err, "watch %s", path);
    return TAKE_FD(fd);
}

struct elastane_size_file *elastane_size_file_open(void)
{
    const char *path = getenv("ELASTANE_SIZE_FILE");
    if (!path) {
        error_set(thread_error(), ENOENT, "ELASTANE_SIZE_FILE is not set: this is no container");
        return NULL;
    }
    int fd = watch_directory(path, thread_error());
    if (fd < 0)
        return NULL;
    struct elastane_size_file *file = NEW(struct elastane_size_file);
    *file = (struct elastane_size_file){xstrdup(path), fd};
    return file;
}

/* Lines of other names are passed over, so that the file can gain some. */
static int parse_limits(char *text, struct elastane_limits *ret, struct error *err)
{
    struct elastane_size size = {0}, target = {0};
    const struct {
        const char *name;
        int64_t *value;
    } fields[] = {{"memory_mb", &size.memory_mb},
                  {"vcores", &size.vcores},
                  {"target_memory_mb", &target.memory_mb},
                  {"target_vcores", &target.vcores}};

    while (text) {
        char *value = strsep(&text, "\n");
        const char *name = strsep(&value, "=");
        for (size_t i = 0; value && i < ARRAY_LENGTH(fields); i++)
            if (text_equal(name, fields[i].name) &&
                parse_integer(value, 1, INT64_MAX, fields[i].value, err) < 0)
                return error_wrap(err, "%s", name);
    }
    if (!size.memory_mb || !size.vcores)
        return error_set(err, EINVAL, "memory_mb or vcores is missing");
    *ret = (struct elastane_limits){
        size, {target.memory_mb ?: size.memory_mb, target.vcores ?: size.vcores}};
    return 0;
}

int elastane_size_file_read(struct elastane_size_file *file, struct elastane_limits *ret)
{
    /* Emptied before the read, so that no change can fall between the two unseen. */
    char events[4096];
    while (read(file->inotify_fd, events, sizeof(events)) > 0)
        continue;

    struct error *err = thread_error();
    struct bytes content;
    if (file_read(AT_FDCWD, file->path, FILE_BYTES_MAX, &content, err) < 0)
        return -1;
    AUTO_FREE char *text = (char *)content.data;
    return parse_limits(text, ret, err) < 0 ? error_wrap(err, "%s", file->path) : 0;
}

int elastane_size_file_wait(struct elastane_size_file *file, int wait_ms)
{
    int ready = poll(&(struct pollfd){.fd = file->inotify_fd, .events = POLLIN}, 1, wait_ms);
    if (ready < 0)
        return errno == EINTR ? 0 : error_errno(thread_error(), "wait on %s", file->path);
    return ready;
}

int elastane_size_file_descriptor(const struct elastane_size_file *file)
{
    return file->inotify_fd;
}

void elastane_size_file_close(struct elastane_size_file *file)
{
    if (!file)
        return;
    close(file->inotify_fd);
    free(file->path);
    free(file);
}
