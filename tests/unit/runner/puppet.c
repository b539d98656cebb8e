/* A container's command that uses memory as told. It reads lines from the FIFO `orders` in the
 * directory that it is given, and answers each with its pid on the FIFO `answers`. */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MB ((size_t)1 << 20)
#define ADDRESS_SPACE (20480 * MB)

static char *heap;
static size_t heap_bytes;
static char block[MB];

static void set_heap(size_t bytes)
{
    for (size_t at = heap_bytes; at < bytes; at += 4096)
        heap[at] = 1;
    if (bytes < heap_bytes)
        madvise(heap + bytes, heap_bytes - bytes, MADV_DONTNEED);
    heap_bytes = bytes;
}

static void fill_cache(size_t mb, bool clean)
{
    int fd = open("data", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (size_t i = 0; i < mb; i++)
        if (write(fd, block, MB) != MB)
            err(EXIT_FAILURE, "write");
    if (clean)
        fsync(fd);
    /* A second read makes the pages active. */
    for (size_t i = 0; clean && i < 2 * mb; i++)
        if (pread(fd, block, MB, (off_t)(i % mb * MB)) != MB)
            err(EXIT_FAILURE, "read");
    close(fd);
}

static void obey(const char *verb, size_t amount)
{
    if (strcmp(verb, "heap") == 0) {
        set_heap(amount * MB);
    } else if (strcmp(verb, "clean") == 0 || strcmp(verb, "dirty") == 0) {
        fill_cache(amount, strcmp(verb, "clean") == 0);
    } else if (strcmp(verb, "stream") == 0 && fork() == 0) {
        for (;;)
            fill_cache(amount, false);
    } else if (strcmp(verb, "fork") == 0 && fork() == 0) {
        set_heap(heap_bytes + amount * MB);
        for (;;)
            pause();
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || chdir(argv[1]) < 0)
        errx(EXIT_FAILURE, "usage: puppet DIRECTORY");
    FILE *orders = fopen("orders", "re"), *answers = fopen("answers", "we");
    heap = mmap(NULL, ADDRESS_SPACE, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!orders || !answers || heap == MAP_FAILED)
        err(EXIT_FAILURE, "set up");

    char verb[16];
    for (size_t amount; fscanf(orders, "%15s %zu", verb, &amount) == 2;) {
        obey(verb, amount);
        pid_t pid = getpid();
        fwrite(&pid, sizeof(pid), 1, answers);
        fflush(answers);
    }
    return EXIT_SUCCESS;
}
