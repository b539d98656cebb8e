/* A worker whose cache follows its container: it fills three quarters of the memory that it has,
 * and gives memory back as soon as a shrink asks for it. */
#include <elastane.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    BLOCK_MB = 4,
    BLOCK_BYTES = BLOCK_MB << 20
};

/* Mapped one by one, since free() need not return memory to the kernel. */
struct block {
    struct block *older;
};

struct cache {
    struct block *newest;
    int64_t size_mb;
};

static void add_block(struct cache *cache)
{
    struct block *block = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (block == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    block->older = cache->newest;
    *cache = (struct cache){block, cache->size_mb + BLOCK_MB};
}

static void drop_block(struct cache *cache)
{
    struct block *block = cache->newest;
    *cache = (struct cache){block->older, cache->size_mb - BLOCK_MB};
    munmap(block, BLOCK_BYTES);
}

int main(void)
{
    struct cache cache = {0};
    struct elastane_limits limits;
    struct elastane_size_file *file = elastane_size_file_open();

    /* The limits are read again before each block: a shrink can succeed while the cache is still
     * filling, and to fill on past the new limit would be fatal. */
    while (file && elastane_size_file_read(file, &limits) == 0) {
        int64_t wanted_mb = MIN(limits.size.memory_mb, limits.target.memory_mb) * 3 / 4;
        if (cache.newest && cache.size_mb > wanted_mb) {
            drop_block(&cache);
        } else if (cache.size_mb + BLOCK_MB <= wanted_mb) {
            add_block(&cache);
        } else {
            printf("the cache holds %" PRId64 " MB\n", cache.size_mb);
            fflush(stdout);
            if (elastane_size_file_wait(file, -1) < 0)
                break;
        }
    }
    errx(EXIT_FAILURE, "%s", elastane_error());
}
