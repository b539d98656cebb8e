/* rmd's protocols. Each translates calls into the core's events; the context is the rmd. */
#pragma once

#include "common/rpc/server.h"

extern const struct rpc_service client_service, master_service, tracker_service, admin_service;
