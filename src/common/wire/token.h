/* YARN's tokens: an identifier that says what is granted, and a password that signs it. */
#pragma once

#include "common/wire/convert.h"
#include "common/wire/key.h"

#define TOKEN_KIND_MASTER "YARN_AM_RM_TOKEN" /* a master to rmd */
#define TOKEN_KIND_NM "NMToken"              /* a master to one nmd */
#define TOKEN_KIND_CONTAINER "ContainerToken"
#define TOKEN_KIND_NODE "ElastaneNode" /* nmd to rmd: proof that it holds the cluster key */

Pb__Token *master_token_new(struct arena *arena, const struct key *key, struct attempt_id attempt);
Pb__Token *nm_token_new(struct arena *arena, const struct key *key, struct attempt_id attempt,
                        const char *user, const struct address *node);
Pb__Token *container_token_new(struct arena *arena, const struct key *key,
                               const struct grant *grant);
Pb__Token *node_token_new(struct arena *arena, const struct key *key);

/* These read an identifier whose password SASL checks. */
int master_token_read(struct arena *arena, struct bytes identifier, struct attempt_id *ret,
                      struct error *err);
int nm_token_read(struct arena *arena, struct bytes identifier, struct attempt_id *ret_attempt,
                  struct address *ret_node, struct error *err);

/* Checks the signature alone. Even a forged token fills in ret->container if it can be read, so
 * that the refusal can name it. */
int container_token_read(struct arena *arena, const struct key *key, const Pb__Token *token,
                         struct grant *ret, struct error *err);

/* The container that a token names, on trust; zeroes if it cannot be read. */
struct container_id container_token_subject(struct arena *arena, const Pb__Token *token);
