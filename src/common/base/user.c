#include "common/base/user.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>

#include "common/base/memory.h"

enum {
    GROUP_ENTRY_BYTES_MAX = 4 << 20 /* an entry lists all the members */
};

char *user_name(uid_t uid)
{
    char buffer[16384];
    struct passwd entry, *found;
    getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found);
    return found ? xstrdup(found->pw_name) : xasprintf("%u", uid);
}

struct text_list user_groups(struct arena *arena, const char *user)
{
    struct text_list names = {0};
    AUTO_FREE char *buffer = xmalloc(GROUP_ENTRY_BYTES_MAX);
    struct passwd account, *known;
    getpwnam_r(user, &account, buffer, GROUP_ENTRY_BYTES_MAX, &known);
    if (!known)
        return names;

    int count = NGROUPS_MAX;
    AUTO_FREE gid_t *ids = xmalloc(NGROUPS_MAX * sizeof(*ids));
    getgrouplist(user, account.pw_gid, ids, &count);
    for (int i = 0; i < count && i < NGROUPS_MAX; i++) {
        struct group entry, *found;
        getgrgid_r(ids[i], &entry, buffer, GROUP_ENTRY_BYTES_MAX, &found);
        ARENA_APPEND(arena, names.items, names.count,
                     found ? arena_strdup(arena, found->gr_name)
                           : arena_printf(arena, "%u", ids[i]));
    }
    return names;
}
