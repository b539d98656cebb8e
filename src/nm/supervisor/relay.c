#include "nm/supervisor/relay.h"

#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/units.h"
#include "nm/supervisor/segment.h"

enum {
    CHUNK_BYTES = 64 << 10
};

static int give_to_user(const struct relay *relay, int fd)
{
    return geteuid() == 0 ? fchown(fd, relay->plan.uid, relay->plan.gid) : 0;
}

/* The directory is the user's, so root must not open anything that is there already. */
static int begin_segment(struct relay *relay, struct error *err)
{
    close_descriptor(&(int){TAKE_FD(relay->segment_fd)});
    relay->room_bytes = BYTES_PER_MB;
    struct label name = segment_name(relay->stream, relay->offset);
    AUTO_CLOSE int fd = openat(relay->directory_fd, name.text,
                               O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || give_to_user(relay, fd) < 0)
        return error_errno(err, "create the container's %s", name.text);
    relay->segment_fd = TAKE_FD(fd);
    VECTOR_PUSH(&relay->starts, relay->offset);
    return 0;
}

int relay_open(struct relay *relay, const char *stream, const struct plan *plan, struct error *err)
{
    *relay = (struct relay){.stream = stream, .plan = plan->numbers, .segment_fd = -1};

    /* Only its owner can open a pipe again, as /dev/stderr does. */
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ||
        give_to_user(relay, ends[0]) < 0)
        return error_errno(err, "create a pipe for %s", stream);
    relay->read_fd = ends[0];
    relay->write_fd = ends[1];

    relay->directory_fd = open(plan->log_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (relay->directory_fd < 0)
        return error_errno(err, "open %s", plan->log_dir);
    return begin_segment(relay, err);
}

bool relay_make_room(struct relay *relay)
{
    /* The newest does not count, since it may be empty. */
    while (relay->starts.count > (size_t)relay->plan.output_limit_mb + 1) {
        struct label oldest = segment_name(relay->stream, relay->starts.items[0]);
        if (relay->plan.awaits_reader && faccessat(relay->directory_fd, oldest.text, F_OK, 0) == 0)
            return false;
        unlinkat(relay->directory_fd, oldest.text, 0);
        VECTOR_DROP_FIRST(&relay->starts, 1);
    }
    return true;
}

size_t relay_copy(struct relay *relay)
{
    uint8_t chunk[CHUNK_BYTES];
    ssize_t length = read(relay->read_fd, chunk, (size_t)MIN(CHUNK_BYTES, relay->room_bytes));
    if (length <= 0)
        return 0;

    /* A full disk must not stop the command. The next segment's name shows what it has cost. */
    bool is_lost = write_all(relay->segment_fd, chunk, (size_t)length, &relay->err) < 0;
    relay->offset += length;
    relay->room_bytes -= length;
    if (is_lost || !relay->room_bytes)
        begin_segment(relay, &relay->err);
    return (size_t)length;
}

int relay_finish(struct relay *relay, struct error *err)
{
    /* A process outside the container may have been given the pipe, and write to it for ever. */
    int left_bytes = 0;
    ioctl(relay->read_fd, FIONREAD, &left_bytes);
    for (size_t length; left_bytes > 0 && (length = relay_copy(relay));)
        left_bytes -= (int)length;
    relay_make_room(relay);
    VECTOR_CLEAR(&relay->starts);
    if (relay->segment_fd < 0)
        return error_set(err, relay->err.code, "the end of %s is lost: %s", relay->stream,
                         relay->err.message);
    return 0;
}
