#include "check.h"
#include "common/base/address.h"

static struct address_label read_back(const char *text, int default_port)
{
    struct address address;
    struct error err;
    if (parse_address(text, default_port, &address, &err) < 0)
        fail_msg("%s", err.message);
    return address_label(&address);
}

TEST(addresses_read_back)
{
    const char *const texts[] = {"node-1.example:8032", "0.0.0.0:0", "[::1]:65535",
                                 "[fe80::1%eth0]:1"};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_string_equal(read_back(texts[i], 99).text, texts[i]);
}

TEST(the_port_may_have_a_default)
{
    assert_string_equal(read_back("host", 8032).text, "host:8032");
    assert_string_equal(read_back("[::1]", 8032).text, "[::1]:8032");
}

TEST(bad_addresses_say_what_is_wrong)
{
    const char *const cases[][2] = {
        {"host", "not HOST:PORT"},        {"[", "not HOST:PORT"},
        {"[::1", "not HOST:PORT"},        {"[::1]80", "not HOST:PORT"},
        {"host:", "the port of"},         {"host:65536", "between 0 and 65535"},
        {"http://host:1", "the port of"}, {":80", "not a host name"},
        {"a b:80", "not a host name"},    {"../x:80", "not a host name"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct address address;
        struct error err;
        assert_int_equal(parse_address(cases[i][0], -1, &address, &err), -1);
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(a_host_name_has_a_longest_length)
{
    char host[HOST_NAME_SIZE + 1] = "";
    struct address address;
    struct error err;
    memset(host, 'a', HOST_NAME_SIZE);
    assert_int_equal(address_set(&address, host, 1, &err), -1);
    assert_int_equal(address_set(&address, host + 1, 1, &err), 0);
    assert_string_equal(address.host, host + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_read_back),
        cmocka_unit_test(the_port_may_have_a_default),
        cmocka_unit_test(bad_addresses_say_what_is_wrong),
        cmocka_unit_test(a_host_name_has_a_longest_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
