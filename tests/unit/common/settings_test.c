#include "common/base/address.h"
#include "common/base/settings.h"
#include "common/base/text.h"
#include "scratch.h"

struct sample {
    bool enabled;
    int64_t vcores, memory_mb, timeout_ms;
    int mode;
    const char *name, *directory;
    struct address address;
    struct text_list admins, proxies;
};

#define AT(field) offsetof(struct sample, field)

static const char *const modes[] = {"auto", "cgroup", "sampling", NULL};

static const struct setting table[] = {
    {"enabled", &setting_flag, AT(enabled), "true", .help = "Whether it is on."},
    {"vcores", &setting_count, AT(vcores), "4", "How many.", .least = 1, .most = 64},
    {"memory", &setting_memory, AT(memory_mb), "4g", "How much.", .least = 128},
    {"timeout", &setting_duration, AT(timeout_ms), "30s", "How long.", .most = 3600000},
    {"mode", &setting_choice, AT(mode), "cgroup", "Which way.", .choices = modes},
    {"name", &setting_text, AT(name), NULL, .help = "What it is called."},
    {"directory", &setting_path, AT(directory), "/var/lib/sample", .help = "Where."},
    {"address", &setting_address, AT(address), "127.0.0.1:8032", .help = "Where else."},
    {"admins", &setting_names, AT(admins), "root wheel",
     .help = "Who may do anything at all, explained at such length that the explanation cannot "
             "possibly fit on one line of the file."},
    {"proxies", &setting_names, AT(proxies), NULL, .help = "Who may stand in."},
    {0},
};

static int try_to_load(struct arena *arena, const char *text, struct sample *ret, struct error *err)
{
    scratch_write("sample.yaml", text, 0600);
    *ret = (struct sample){0};
    return settings_load(table, "sample.yaml", ret, arena, err);
}

static struct sample load(struct arena *arena, const char *text)
{
    struct sample sample;
    struct error err;
    if (try_to_load(arena, text, &sample, &err) < 0)
        fail_msg("%s", err.message);
    return sample;
}

static void assert_refused(const char *text, const char *part)
{
    AUTO_ARENA struct arena arena = {0};
    struct sample sample;
    struct error err;
    assert_int_equal(try_to_load(&arena, text, &sample, &err), -1);
    assert_contains(err.message, part);
}

static void assert_defaults(const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    struct sample sample = load(&arena, text);
    assert_true(sample.enabled);
    assert_int_equal(sample.vcores, 4);
    assert_int_equal(sample.memory_mb, 4096);
    assert_int_equal(sample.timeout_ms, 30000);
    assert_int_equal(sample.mode, 1);
    assert_null(sample.name);
    assert_string_equal(sample.directory, "/var/lib/sample");
    assert_string_equal(address_label(&sample.address).text, "127.0.0.1:8032");
    assert_int_equal(sample.admins.count, 2);
    assert_true(text_list_contains(sample.admins, "wheel"));
    assert_int_equal(sample.proxies.count, 0);
}

TEST(a_file_that_sets_nothing_leaves_the_defaults)
{
    assert_defaults("");
    assert_defaults("# only a comment\n");
    assert_defaults("---\n");
    assert_defaults("{}");
}

TEST(every_type_is_read)
{
    AUTO_ARENA struct arena arena = {0};
    struct sample sample = load(&arena, "enabled: No\nvcores: 64\nmemory: 1.5g # a remark\n"
                                        "timeout: 1h\nmode: sampling\nname: \"null\"\n"
                                        "directory: state\naddress: '[::1]:0'\n");
    assert_false(sample.enabled);
    assert_int_equal(sample.vcores, 64);
    assert_int_equal(sample.memory_mb, 1536);
    assert_int_equal(sample.timeout_ms, 3600000);
    assert_int_equal(sample.mode, 2);
    assert_string_equal(sample.name, "null");
    assert_string_equal(sample.address.host, "::1");
    AUTO_FREE char *here = realpath(".", NULL);
    assert_string_equal(sample.directory, arena_printf(&arena, "%s/state", here));
}

TEST(a_list_replaces_its_default)
{
    AUTO_ARENA struct arena arena = {0};
    assert_int_equal(load(&arena, "admins: []").admins.count, 0);
    assert_int_equal(load(&arena, "admins:").admins.count, 0);
    assert_int_equal(load(&arena, "admins: ann").admins.count, 1);
    assert_int_equal(load(&arena, "admins: [a, b, c]").admins.count, 3);
    assert_string_equal(load(&arena, "admins:\n  - ann\n  - bob\n").admins.items[1], "bob");
}

TEST(files_from_other_systems_are_read)
{
    AUTO_ARENA struct arena arena = {0};
    struct sample sample = load(&arena, "\xef\xbb\xbfvcores: 2\r\n\r\nname: caf\xc3\xa9\r\n");
    assert_int_equal(sample.vcores, 2);
    assert_string_equal(sample.name, "caf\xc3\xa9");
    assert_refused("vcores: 2\r\n\r\nmode: x\r\n", "sample.yaml:3: mode: ");
}

TEST(an_unknown_key_is_given_with_its_line_and_the_nearest)
{
    assert_refused("# sizes\nvcores: 2\nmemroy: 1g\n",
                   "sample.yaml:3: unknown setting \"memroy\"; the nearest is \"memory\"");
}

TEST(a_key_may_be_set_once)
{
    assert_refused("vcores: 2\nname: x\nvcores: 3\n",
                   "sample.yaml:3: vcores is already set on line 1");
    assert_refused("vcores: 2\n---\nvcores: 3\n", "a second document begins here");
}

TEST(bad_values_say_what_is_wrong)
{
    assert_refused("enabled: maybe", "sample.yaml:1: enabled: \"maybe\" is neither true nor false");
    assert_refused("vcores: 65", "vcores: 65 is not between 1 and 64");
    assert_refused("memory: 64m", "memory: 64m is less than 128 MB");
    assert_refused("timeout: 2h", "timeout: 2h is more than 1h");
    assert_refused("mode: fast", "\"fast\" is not one of auto, cgroup, sampling");
    assert_refused("directory: ~/state", "\"~\" is not expanded");
    assert_refused("address: host", "is not HOST:PORT");
    assert_refused("admins: a, b", "write a list as [a, b]");
    assert_refused("admins:\n- a\n- [b]\n", "sample.yaml:3: admins: expected a plain value");
    assert_refused("name:\nvcores: 1\n", "sample.yaml:1: name: the value is missing");
    assert_refused("name: &a x\ndirectory: *a\n", "sample.yaml:2: directory: expected a plain");
}

TEST(bad_syntax_is_given_with_its_line)
{
    assert_refused("vcores:2", "sample.yaml:1: expected lines of \"key: value\"");
    assert_refused("- vcores: 2", "sample.yaml:1: expected lines of \"key: value\"");
    assert_refused("vcores: 2\n\tname: x\n", "sample.yaml:2: ");
    assert_refused("vcores: 2\nname: \"open\n\n", "from line 2");
    assert_refused("vcores: 2\n\nname: caf\xe9\n", "sample.yaml:3: ");
}

TEST(a_missing_or_huge_file_is_refused)
{
    AUTO_ARENA struct arena arena = {0};
    struct sample sample = {0};
    struct error err;
    assert_int_equal(settings_load(table, "absent.yaml", &sample, &arena, &err), -1);
    assert_contains(err.message, "absent.yaml: No such file");
    assert_refused(arena_printf(&arena, "%*s", 2 << 20, ""), "is larger than");
}

TEST(the_description_loads_as_the_defaults_with_its_values_on_or_off)
{
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    settings_describe(table, out);
    fclose(out);
    assert_contains(text, "# How much.\n#memory: 4g\n");
    assert_contains(
        text,
        "explanation\n# cannot possibly fit on one line of the file.\n#admins: [root, wheel]");
    assert_defaults(text);

    AUTO_ARENA struct arena arena = {0};
    const char *values = "";
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (line[0] == '#' && line[1] != ' ' && strchr(line, ' '))
            values = arena_printf(&arena, "%s%s\n", values, line + 1);
    assert_contains(values, "\nproxies: []\n");
    assert_defaults(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_sets_nothing_leaves_the_defaults),
        cmocka_unit_test(every_type_is_read),
        cmocka_unit_test(a_list_replaces_its_default),
        cmocka_unit_test(files_from_other_systems_are_read),
        cmocka_unit_test(an_unknown_key_is_given_with_its_line_and_the_nearest),
        cmocka_unit_test(a_key_may_be_set_once),
        cmocka_unit_test(bad_values_say_what_is_wrong),
        cmocka_unit_test(bad_syntax_is_given_with_its_line),
        cmocka_unit_test(a_missing_or_huge_file_is_refused),
        cmocka_unit_test(the_description_loads_as_the_defaults_with_its_values_on_or_off),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
