/* Lists of IP networks, as settings name them. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "common/base/settings.h"

struct network {
    sa_family_t family;
    uint8_t prefix[16];
    size_t prefix_bits;
};

struct network_list {
    struct network *items;
    size_t count;
};

extern const struct setting_type setting_networks; /* struct network_list */

/* "10.1.0.0/16", "fd00::/8", or one address. */
int parse_network(const char *text, struct network *ret, struct error *err);

bool network_list_contains(struct network_list list, const struct sockaddr_storage *address);
