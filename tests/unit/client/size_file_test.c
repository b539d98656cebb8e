#include <elastane.h>
#include <poll.h>

#include "scratch.h"

static struct elastane_size_file *open_with(const char *text)
{
    write_file("size", text);
    setenv("ELASTANE_SIZE_FILE", "size", true);
    struct elastane_size_file *file = elastane_size_file_open();
    assert_non_null(file);
    return file;
}

static void assert_reads(struct elastane_size_file *file, struct elastane_limits expected)
{
    struct elastane_limits limits;
    assert_int_equal(elastane_size_file_read(file, &limits), 0);
    assert_memory_equal(&limits, &expected, sizeof(limits));
}

TEST(each_replacement_wakes_the_worker_until_it_reads)
{
    struct elastane_size_file *file = open_with("memory_mb=1024\nvcores=2\n");
    assert_reads(file, (struct elastane_limits){{1024, 2}, {1024, 2}});
    assert_int_equal(elastane_size_file_wait(file, 0), 0);

    write_file("size", "memory_mb=1024\nvcores=2\ntarget_memory_mb=256\ntarget_vcores=1\n");
    assert_int_equal(elastane_size_file_wait(file, 0), 1);
    assert_reads(file, (struct elastane_limits){{1024, 2}, {256, 1}});
    assert_int_equal(elastane_size_file_wait(file, 0), 0);

    write_file("size", "memory_mb=256\nvcores=1\ngpus=0\n");
    assert_int_equal(elastane_size_file_wait(file, 0), 1);
    assert_reads(file, (struct elastane_limits){{256, 1}, {256, 1}});
    elastane_size_file_close(file);
}

TEST(the_descriptor_is_readable_from_a_change_until_the_next_read)
{
    struct elastane_size_file *file = open_with("memory_mb=1024\nvcores=2\n");
    struct pollfd source = {.fd = elastane_size_file_descriptor(file), .events = POLLIN};
    assert_int_equal(poll(&source, 1, 0), 0);

    write_file("size", "memory_mb=256\nvcores=1\n");
    assert_int_equal(poll(&source, 1, 0), 1);
    assert_int_equal(source.revents, POLLIN);
    assert_reads(file, (struct elastane_limits){{256, 1}, {256, 1}});
    assert_int_equal(poll(&source, 1, 0), 0);
    elastane_size_file_close(file);
}

TEST(a_damaged_file_is_an_error)
{
    struct elastane_limits limits;
    struct elastane_size_file *file = open_with("memory_mb=lots\nvcores=1\n");
    assert_int_equal(elastane_size_file_read(file, &limits), -1);
    assert_contains(elastane_error(), "memory_mb: \"lots\"");
    write_file("size", "vcores=1\n");
    assert_int_equal(elastane_size_file_read(file, &limits), -1);
    assert_int_equal(elastane_error_code(), ELASTANE_ERROR_INVALID);
    elastane_size_file_close(file);
}

TEST(outside_a_container_there_is_no_file)
{
    unsetenv("ELASTANE_SIZE_FILE");
    assert_null(elastane_size_file_open());
    assert_int_equal(elastane_error_code(), ELASTANE_ERROR_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(each_replacement_wakes_the_worker_until_it_reads),
        scratch_test(the_descriptor_is_readable_from_a_change_until_the_next_read),
        scratch_test(a_damaged_file_is_an_error),
        cmocka_unit_test(outside_a_container_there_is_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
