#include <sys/stat.h>

#include "scratch.h"

static mode_t mode_of(const char *path)
{
    struct stat status;
    assert_return_code(stat(path, &status), errno);
    return status.st_mode & ALLPERMS;
}

TEST(a_file_is_read_whole_up_to_a_limit)
{
    AUTO_FREE char *text = xasprintf("%20000s", "end");
    scratch_write("file", "to be replaced", 0600);
    scratch_write("file", text, 0600);

    struct bytes content;
    struct error err;
    assert_int_equal(file_read(AT_FDCWD, "file", 19999, &content, &err), -1);
    assert_int_equal(err.code, EFBIG);
    assert_int_equal(file_read(AT_FDCWD, "file", 20000, &content, &err), 0);
    assert_int_equal(content.length, 20000);
    assert_string_equal((char *)content.data, text);
    free(content.data);
}

TEST(modes_do_not_depend_on_the_umask)
{
    struct error err;
    mode_t usual = umask(077);
    assert_int_equal(make_directories("a", 0700, &err), 0);
    assert_int_equal(make_directories("a/b/c", 0755, &err), 0);
    scratch_write("a/b/c/file", "", 0644);
    umask(usual);

    assert_int_equal(mode_of("a"), 0700);
    assert_int_equal(mode_of("a/b"), 0755);
    assert_int_equal(mode_of("a/b/c/file"), 0644);
    assert_int_equal(make_directories("a/b/c/file/d", 0755, &err), -1);
    assert_contains(err.message, "a/b/c/file/d: Not a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_read_whole_up_to_a_limit),
        cmocka_unit_test(modes_do_not_depend_on_the_umask),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
