#include "common/base/user.h"

#include <pwd.h>

#include "common/base/memory.h"

char *user_name(uid_t uid)
{
    char buffer[16384];
    struct passwd entry, *found;
    getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found);
    return found ? xstrdup(found->pw_name) : xasprintf("%u", uid);
}
