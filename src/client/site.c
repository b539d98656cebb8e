#include "client/site.h"

#include <ctype.h>
#include <expat.h>
#include <libgen.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/vector.h"

enum {
    FILE_BYTES_MAX = 16 << 20,
    INCLUDE_DEPTH_MAX = 4,
    SUBSTITUTIONS_MAX = 20, /* Hadoop's own limit */
};

struct property {
    const char *name, *value;
    bool is_final;
};

/* One file being parsed. */
struct document {
    struct site *site;
    const char *path;
    int nesting; /* how many files include it, one through another */
    XML_Parser parser;
    struct error *err;
    bool failed;

    int depth;
    int skip_below;    /* the depth of an include that worked, whose fallback is not wanted */
    bool lacks_source; /* within an include that did not, until its fallback begins */
    struct property property;
    VECTOR(char) text;
};

static int load(struct site *site, const char *path, int nesting, struct error *err);

static char *trimmed(struct arena *arena, const char *text, size_t length)
{
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    return arena_printf(arena, "%.*s", (int)length, length ? text : "");
}

static void fail(struct document *document)
{
    document->failed = true;
    XML_StopParser(document->parser, false);
}

static const char *without_prefix(const char *tag)
{
    const char *colon = strchr(tag, ':');
    return colon ? colon + 1 : tag;
}

/* A property's parts may be child elements or attributes. */
static void set_part(struct document *document, const char *part, const char *text, size_t length)
{
    struct arena *arena = &document->site->arena;
    if (text_equal(part, "name"))
        document->property.name = trimmed(arena, text, length);
    else if (text_equal(part, "value"))
        document->property.value = trimmed(arena, text, length);
    else if (text_equal(part, "final"))
        document->property.is_final = text_equal(trimmed(arena, text, length), "true");
}

static void include(struct document *document, const char **attributes)
{
    while (*attributes && !text_equal(*attributes, "href"))
        attributes += 2;
    if (!*attributes || document->nesting == INCLUDE_DEPTH_MAX) {
        error_set(document->err, EINVAL,
                  *attributes ? "includes nest too deeply" : "include needs href");
        fail(document);
        return;
    }

    struct arena *arena = &document->site->arena;
    const char *path = attributes[1];
    if (strncmp(path, "file:", strlen("file:")) == 0)
        path += strlen("file:");
    if (path[0] != '/')
        path = arena_printf(arena, "%s/%s", dirname(arena_strdup(arena, document->path)), path);

    if (load(document->site, path, document->nesting + 1, document->err) == 0)
        document->skip_below = document->depth;
    else if (document->err->code == ENOENT)
        document->lacks_source = true;
    else
        fail(document);
}

static void on_start(void *context, const char *tag, const char **attributes)
{
    struct document *document = context;
    document->depth++;
    document->text.count = 0;
    if (document->skip_below)
        return;

    tag = without_prefix(tag);
    if (text_equal(tag, "include")) {
        include(document, attributes);
    } else if (text_equal(tag, "fallback")) {
        document->lacks_source = false;
    } else if (text_equal(tag, "property")) {
        document->property = (struct property){0};
        for (; *attributes; attributes += 2)
            set_part(document, attributes[0], attributes[1], strlen(attributes[1]));
    }
}

static void on_text(void *context, const char *text, int length)
{
    struct document *document = context;
    for (int i = 0; i < length; i++)
        VECTOR_PUSH(&document->text, text[i]);
}

static void on_end(void *context, const char *tag)
{
    struct document *document = context;
    struct site *site = document->site;
    const struct property *property = &document->property;
    if (document->skip_below == document->depth--)
        document->skip_below = 0;
    if (document->skip_below)
        return;

    tag = without_prefix(tag);
    if (text_equal(tag, "include") && document->lacks_source)
        fail(document);
    else if (!text_equal(tag, "property"))
        set_part(document, tag, document->text.items, document->text.count);
    else if (property->name && property->value && *property->value)
        ARENA_APPEND(&site->arena, site->properties, site->count, *property);
}

static int load(struct site *site, const char *path, int nesting, struct error *err)
{
    struct bytes source;
    if (file_read(AT_FDCWD, path, FILE_BYTES_MAX, &source, err) < 0)
        return -1;
    AUTO_FREE char *data = (char *)source.data;

    XML_Parser parser = XML_ParserCreate(NULL);
    struct document document = {
        .site = site, .path = path, .nesting = nesting, .parser = parser, .err = err};
    XML_SetUserData(parser, &document);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);

    int result = 0;
    if (XML_Parse(parser, data, (int)source.length, true) != XML_STATUS_OK)
        result =
            error_set(err, EINVAL, "%s:%lu: %s", path, XML_GetCurrentLineNumber(parser),
                      document.failed ? err->message : XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    VECTOR_CLEAR(&document.text);
    return result;
}

int site_load(struct site *site, const char *path, struct error *err)
{
    return load(site, path, 0, err);
}

void site_set_default(struct site *site, const char *name, const char *value)
{
    ARENA_APPEND(&site->arena, site->properties, site->count,
                 (struct property){.name = name, .value = value});
}

static const char *find(const struct site *site, const char *name)
{
    const struct property *found = NULL;
    for (size_t i = 0; i < site->count && !(found && found->is_final); i++)
        if (text_equal(site->properties[i].name, name))
            found = &site->properties[i];
    return found ? found->value : NULL;
}

/* NAME, NAME-default (if unset) or NAME:-default (if unset or empty). */
static const char *find_in_environment(char *reference)
{
    size_t length = strcspn(reference, ":-");
    bool empty_is_unset = reference[length] == ':';
    const char *dash = strchr(reference, '-');
    reference[length] = '\0';

    const char *value = getenv(reference);
    if (value && (*value || !empty_is_unset))
        return value;
    return dash ? dash + 1 : NULL;
}

/* The first ${...} that holds no other. */
static const char *innermost_reference(const char *text, size_t *ret_length)
{
    for (const char *at = strstr(text, "${"); at; at = strstr(at + 2, "${")) {
        *ret_length = strcspn(at + 2, "$}");
        if (at[2 + *ret_length] == '}')
            return at;
    }
    return NULL;
}

const char *site_get(struct site *site, const char *name, const char *fallback, struct error *err)
{
    const char *value = find(site, name) ?: fallback;
    for (int i = 0; i <= SUBSTITUTIONS_MAX; i++) {
        size_t length;
        const char *at = innermost_reference(value, &length);
        if (!at)
            return value;

        char *reference = arena_printf(&site->arena, "%.*s", (int)length, at + 2);
        const char *meaning = strncmp(reference, "env.", strlen("env.")) == 0
                                  ? find_in_environment(reference + strlen("env."))
                                  : find(site, reference);
        if (!meaning) {
            error_set(err, EINVAL, "%s refers to ${%s}, which is not set", name, reference);
            return NULL;
        }
        value = arena_printf(&site->arena, "%.*s%s%s", (int)(at - value), value, meaning,
                             at + strlen("${}") + length);
    }
    error_set(err, EINVAL, "%s needs more than %d substitutions; does it refer to itself?", name,
              SUBSTITUTIONS_MAX);
    return NULL;
}

void site_clear(struct site *site)
{
    arena_clear(&site->arena);
    *site = (struct site){0};
}
