/* SASL DIGEST-MD5 as Hadoop uses it: a token's identifier is the user name, and each side proves
 * to the other that it knows the token's password. Later traffic is not wrapped. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

#define SASL_METHOD_TOKEN "TOKEN"
#define SASL_METHOD_SIMPLE "SIMPLE"
#define SASL_MECHANISM "DIGEST-MD5"
#define SASL_SERVER_ID "default"

typedef int (*sasl_password_lookup)(void *context, struct bytes identifier, struct arena *arena,
                                    struct bytes *ret, struct error *err);

/* One side of one exchange. The four steps below come in the order in which they run. */
struct sasl;

/* The server makes a challenge. */
struct sasl *sasl_challenge(struct arena *arena, struct bytes *ret_challenge, struct error *err);

/* The client answers it. */
struct sasl *sasl_respond(struct bytes identifier, struct bytes password, struct bytes challenge,
                          struct arena *arena, struct bytes *ret_response, struct error *err);

struct sasl_verdict {
    struct bytes identifier; /* of the client's token */
    struct bytes proof;      /* for the client to confirm */
};

/* The server checks the answer. */
int sasl_verify(struct sasl *sasl, struct bytes response, sasl_password_lookup lookup,
                void *context, struct arena *arena, struct sasl_verdict *ret, struct error *err);

/* The client checks the proof. */
int sasl_confirm(struct sasl *sasl, struct bytes proof, struct error *err);

void sasl_free(struct sasl *sasl);
