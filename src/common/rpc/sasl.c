#include "common/rpc/sasl.h"

#include <gsasl.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

struct sasl {
    Gsasl_session *session;
};

/* What the library's callback needs while a server checks a response. */
struct verification {
    sasl_password_lookup lookup;
    void *context;
    struct arena *arena;
    struct bytes identifier;
    bool refused; /* and `err` says why */
    struct error *err;
};

static Gsasl *library;

static int set_in_base64(Gsasl_session *session, Gsasl_property property, struct bytes value)
{
    AUTO_FREE char *text = NULL;
    int status = gsasl_base64_to((const char *)value.data, value.length, &text, NULL);
    return status == GSASL_OK ? gsasl_property_set(session, property, text) : status;
}

static int find_password(struct verification *check, const char *user, struct bytes *ret)
{
    AUTO_FREE char *identifier = NULL;
    size_t length;
    if (gsasl_base64_from(user, strlen(user), &identifier, &length) != GSASL_OK || !length)
        return error_set(check->err, ERR_INVALID_TOKEN, "the SASL user name is not a token");
    check->identifier = (struct bytes){arena_copy(check->arena, identifier, length), length};
    return check->lookup(check->context, check->identifier, check->arena, ret, check->err);
}

static int supply_property(UNUSED Gsasl *context, Gsasl_session *session, Gsasl_property property)
{
    struct verification *check = gsasl_session_hook_get(session);
    if (!check || property != GSASL_PASSWORD)
        return GSASL_NO_CALLBACK;

    struct bytes password;
    const char *user = gsasl_property_fast(session, GSASL_AUTHID) ?: "";
    check->refused = find_password(check, user, &password) < 0;
    return check->refused ? GSASL_NO_PASSWORD : set_in_base64(session, property, password);
}

static void start_library(void)
{
    if (gsasl_init(&library) != GSASL_OK)
        abort();
    gsasl_callback_set(library, supply_property);
}

static struct sasl *start_session(typeof(gsasl_client_start) start, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);

    Gsasl_session *session;
    int status = start(library, SASL_MECHANISM, &session);
    if (status != GSASL_OK) {
        error_set(err, ERR_REFUSED, "cannot start " SASL_MECHANISM ": %s", gsasl_strerror(status));
        return NULL;
    }
    struct sasl *sasl = NEW(struct sasl);
    sasl->session = session;
    return sasl;
}

static size_t directive_length(const char *text)
{
    size_t length = 0;
    for (bool quoted = false; text[length] && (quoted || text[length] != ','); length++)
        quoted ^= text[length] == '"';
    return length;
}

/* Releases of the library crash on a directive that has no value, and on a response that names
 * neither its charset nor a realm. Anyone who can connect could send those. */
static bool is_safe_to_parse(const char *text, const char *required)
{
    bool has_required = !required;
    while (*text) {
        size_t length = directive_length(text);
        if (!memchr(text, '=', length))
            return false;
        if (required && length == strlen(required) && memcmp(text, required, length) == 0)
            has_required = true;
        text += length + (text[length] == ',');
        text += strspn(text, " ");
    }
    return has_required;
}

/* Returns the library's status. `required` is a directive that `input` must hold, or NULL. */
static int step(struct sasl *sasl, struct bytes input, const char *required, struct arena *arena,
                struct bytes *ret)
{
    const char *text = arena_printf(arena, "%.*s", (int)input.length, (char *)input.data ?: "");
    if (!is_safe_to_parse(text, required))
        return GSASL_MECHANISM_PARSE_ERROR;

    char *output = NULL;
    size_t length = 0;
    int status = gsasl_step(sasl->session, text, strlen(text), &output, &length);
    if (status == GSASL_OK || status == GSASL_NEEDS_MORE) {
        *ret = (struct bytes){arena_copy(arena, output, length), length};
        gsasl_free(output);
    }
    return status;
}

static struct sasl *first_step(struct sasl *sasl, struct bytes input, struct arena *arena,
                               struct bytes *ret, struct error *err)
{
    int status = step(sasl, input, NULL, arena, ret);
    if (status == GSASL_NEEDS_MORE)
        return sasl;
    error_set(err, ERR_DENIED, "bad SASL challenge: %s", gsasl_strerror(status));
    sasl_free(sasl);
    return NULL;
}

struct sasl *sasl_challenge(struct arena *arena, struct bytes *ret_challenge, struct error *err)
{
    struct sasl *sasl = start_session(gsasl_server_start, err);
    if (!sasl)
        return NULL;
    gsasl_property_set(sasl->session, GSASL_REALM, SASL_SERVER_ID);
    gsasl_property_set(sasl->session, GSASL_QOPS, "qop-auth");
    return first_step(sasl, (struct bytes){0}, arena, ret_challenge, err);
}

struct sasl *sasl_respond(struct bytes identifier, struct bytes password, struct bytes challenge,
                          struct arena *arena, struct bytes *ret_response, struct error *err)
{
    struct sasl *sasl = start_session(gsasl_client_start, err);
    if (!sasl)
        return NULL;
    gsasl_property_set(sasl->session, GSASL_SERVICE, "");
    gsasl_property_set(sasl->session, GSASL_HOSTNAME, SASL_SERVER_ID);
    gsasl_property_set(sasl->session, GSASL_QOP, "qop-auth");
    set_in_base64(sasl->session, GSASL_AUTHID, identifier);
    set_in_base64(sasl->session, GSASL_PASSWORD, password);
    return first_step(sasl, challenge, arena, ret_response, err);
}

int sasl_verify(struct sasl *sasl, struct bytes response, sasl_password_lookup lookup,
                void *context, struct arena *arena, struct sasl_verdict *ret, struct error *err)
{
    struct verification check = {.lookup = lookup, .context = context, .arena = arena, .err = err};
    gsasl_session_hook_set(sasl->session, &check);
    int status = step(sasl, response, "charset=utf-8", arena, &ret->proof);
    gsasl_session_hook_set(sasl->session, NULL);

    if (check.refused)
        return -1;
    if (status == GSASL_AUTHENTICATION_ERROR)
        return error_set(err, ERR_INVALID_TOKEN,
                         "the token's password is wrong: it is forged, or signed with another key");
    if (status != GSASL_OK)
        return error_set(err, ERR_DENIED, "bad SASL response: %s", gsasl_strerror(status));
    ret->identifier = check.identifier;
    return 0;
}

int sasl_confirm(struct sasl *sasl, struct bytes proof, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes nothing;
    if (step(sasl, proof, NULL, &arena, &nothing) != GSASL_OK)
        return error_set(err, ERR_DENIED, "the server did not prove that it knows the token");
    return 0;
}

void sasl_free(struct sasl *sasl)
{
    if (!sasl)
        return;
    gsasl_finish(sasl->session);
    free(sasl);
}
