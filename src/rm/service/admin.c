/* The protocol of admins. */
#include "common/wire/protocols.h"
#include "proto/elastane.pb-c.h"
#include "rm/rmd.h"
#include "rm/service/services.h"

struct reload {
    struct rpc_call *call;
    struct rmd_settings settings;
    struct arena memory;
    int result;
    struct error err;
};

static void read_settings(void *job)
{
    struct reload *reload = job;
    reload->result =
        daemon_load_settings(&rmd_command, &reload->settings, &reload->memory, &reload->err);
}

static void adopt_access_rules(void *job)
{
    struct reload *reload = job;
    struct rpc_call *call = reload->call;
    struct rmd *rmd = call->context;
    if (reload->result < 0) {
        arena_clear(&reload->memory);
        rpc_fail(call, &reload->err);
        return;
    }
    arena_clear(&rmd->access_memory);
    rmd->access_memory = reload->memory;
    rmd->access = reload->settings.access;
    log_info("%s reloaded the access lists", call->caller->claimed_user);
    rpc_reply_empty(call);
}

static int admit(void *context, const struct rpc_caller *caller, struct error *err)
{
    const struct rmd *rmd = context;
    return access_check_admin(&rmd->access, caller, err);
}

static int refresh_admin_acls(struct rpc_call *call, struct error *err)
{
    struct rmd *rmd = call->context;
    /* The lists may have changed since the connection was admitted. */
    if (admit(rmd, call->caller, err) < 0)
        return -1;
    struct reload *reload = ARENA_NEW(call->arena, struct reload);
    reload->call = call;
    workers_submit(rmd->workers, read_settings, adopt_access_rules, reload);
    return 0;
}

static const struct rpc_method methods[] = {
    {"refreshAdminAcls", &pb__empty__descriptor, refresh_admin_acls},
    {0},
};

const struct rpc_service admin_service = {
    .protocol = PROTOCOL_ADMIN,
    .methods = methods,
    .admit = admit,
};
