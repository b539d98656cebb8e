/* A directory for a test's files. It is the working directory while the tests run. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"
#include "common/base/file.h"

static inline int scratch_enter(void **state)
{
    char *path = xasprintf("%s/elastane-test-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
    *state = path;
    return mkdtemp(path) ? chdir(path) : -1;
}

static inline int scratch_remove(const char *path, UNUSED const struct stat *status,
                                 UNUSED int type, UNUSED struct FTW *place)
{
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    AUTO_FREE char *path = *state;
    return nftw(path, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}

static inline void scratch_write(const char *name, const char *text, mode_t mode)
{
    struct error err;
    assert_int_equal(file_replace(AT_FDCWD, name, text, strlen(text), mode, &err), 0);
}
