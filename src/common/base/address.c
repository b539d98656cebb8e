#include "common/base/address.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/memory.h"
#include "common/base/units.h"

static const char host_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._:%";

int address_set(struct address *ret, const char *host, int64_t port, struct error *err)
{
    size_t length = strlen(host);
    if (length == 0 || length >= sizeof(ret->host) || strspn(host, host_characters) != length)
        return error_set(err, EINVAL, "\"%s\" is not a host name or an IP address", host);
    if (port < 0 || port > UINT16_MAX)
        return error_set(err, EINVAL, "%" PRId64 " is not a port", port);

    *ret = (struct address){.port = (int)port};
    memcpy(ret->host, host, length);
    return 0;
}

int parse_address(const char *text, int default_port, struct address *ret, struct error *err)
{
    bool bracketed = text[0] == '[';
    AUTO_FREE char *host = xstrdup(text + bracketed);
    size_t length = strcspn(host, bracketed ? "]" : ":");
    const char *rest = text + bracketed + length;
    host[length] = '\0';

    bool closed = !bracketed || *rest++ == ']';
    if (!closed || (*rest ? *rest != ':' : default_port < 0))
        return error_set(err, EINVAL, "\"%s\" is not HOST:PORT", text);

    int64_t port = default_port;
    if (*rest && parse_integer(rest + 1, 0, UINT16_MAX, &port, err) < 0)
        return error_wrap(err, "the port of \"%s\"", text);
    return address_set(ret, host, port, err);
}

struct address_label address_label(const struct address *address)
{
    struct address_label label;
    bool is_ipv6 = strchr(address->host, ':');
    snprintf(label.text, sizeof(label.text), is_ipv6 ? "[%s]:%d" : "%s:%d", address->host,
             address->port);
    return label;
}
