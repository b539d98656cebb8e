#include "rm/network.h"

#include <arpa/inet.h>

#include "common/base/units.h"

int parse_network(const char *text, struct network *ret, struct error *err)
{
    AUTO_FREE char *address = xstrdup(text);
    char *length = address;
    strsep(&length, "/");

    struct network network = {.family = strchr(address, ':') ? AF_INET6 : AF_INET};
    if (inet_pton(network.family, address, network.prefix) != 1)
        return error_set(err, EINVAL, "\"%s\" is not a network such as 10.1.0.0/16", text);

    int64_t bits = network.family == AF_INET ? 32 : 128;
    if (length && parse_integer(length, 0, bits, &bits, err) < 0)
        return error_wrap(err, "the prefix length of \"%s\"", text);
    network.prefix_bits = (size_t)bits;
    *ret = network;
    return 0;
}

static bool network_contains(const struct network *network, const struct sockaddr_storage *address)
{
    if (address->ss_family != network->family)
        return false;
    const uint8_t *bytes = network->family == AF_INET
                               ? (const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr
                               : ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr;
    size_t whole = network->prefix_bits / 8, rest = network->prefix_bits % 8;
    return memcmp(bytes, network->prefix, whole) == 0 &&
           (rest == 0 || (bytes[whole] ^ network->prefix[whole]) >> (8 - rest) == 0);
}

bool network_list_contains(struct network_list list, const struct sockaddr_storage *address)
{
    for (size_t i = 0; i < list.count; i++)
        if (network_contains(&list.items[i], address))
            return true;
    return false;
}

static int append_network(const struct setting_value *value, struct error *err)
{
    struct network network;
    if (parse_network(value->text, &network, err) < 0)
        return -1;
    struct network_list *list = value->field;
    ARENA_APPEND(value->arena, list->items, list->count, network);
    return 0;
}

const struct setting_type setting_networks = {append_network, sizeof(struct network_list)};
