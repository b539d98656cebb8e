/* A fixture that runs a test in an empty working directory. */
#pragma once

#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"
#include "common/base/file.h"

#define scratch_test(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

static inline int enter_scratch(void **state)
{
    *state = xasprintf("%s/elastane-test.XXXXXX", getenv("TMPDIR") ?: "/tmp");
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static inline int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                               UNUSED struct FTW *place)
{
    return remove(path);
}

static inline int leave_scratch(void **state)
{
    AUTO_FREE char *path = *state;
    return chdir("/") ?: nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static inline void write_file(const char *path, const char *text)
{
    struct error err;
    if (file_replace(AT_FDCWD, path, text, strlen(text), 0644, &err) < 0)
        fail_msg("%s", err.message);
}
