#include "common/base/settings.h"

#include <libgen.h>
#include <yaml.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum {
    FILE_BYTES_MAX = 1 << 20,
    KEY_LENGTH_MAX = 128,
    HELP_COLUMNS = 78
};

/* The file is read event by event: nothing nests deeper than a list, so neither deep nesting nor
 * aliases can cost time or memory. */
struct reader {
    const struct setting *table;
    char *settings;
    const char *directory;
    struct arena *arena;

    struct bytes source;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t line;      /* of the event, or of the syntax error */
    size_t *set_line; /* for each row of the table; 0 while unset */
};

static int store(struct reader *reader, const struct setting *setting, const char *text,
                 struct error *err)
{
    struct setting_value value = {setting, text, reader->settings + setting->offset,
                                  reader->directory, reader->arena};
    return setting->type->parse(&value, err);
}

static int store_defaults(struct reader *reader, struct error *err)
{
    for (const struct setting *setting = reader->table; setting->key; setting++) {
        char *rest = setting->initial ? arena_strdup(reader->arena, setting->initial) : NULL;
        while (rest)
            if (store(reader, setting, strsep(&rest, " "), err) < 0)
                return error_wrap(err, "the default of %s", setting->key);
    }
    return 0;
}

static int advance(struct reader *reader, struct error *err)
{
    yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(parser, &reader->event)) {
        reader->line = reader->event.start_mark.line + 1;
        return 0;
    }

    reader->line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) /* which gives an offset and no line */
        for (size_t i = 0; i < parser->problem_offset && i < reader->source.length; i++)
            reader->line += reader->source.data[i] == '\n';
    if (parser->context)
        return error_set(err, EINVAL, "%s %s from line %zu", parser->problem, parser->context,
                         parser->context_mark.line + 1);
    return error_set(err, EINVAL, "%s", parser->problem);
}

/* The current event's text, or NULL if it is no scalar. */
static const char *scalar(const struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    return event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.value : NULL;
}

static bool is_null(const struct reader *reader)
{
    const char *text = scalar(reader);
    return text && (!*text || (reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                               (text_equal(text, "~") || text_equal(text, "null"))));
}

static int read_item(struct reader *reader, const struct setting *setting, struct error *err)
{
    if (is_null(reader))
        return error_set(err, EINVAL, "the value is missing");
    if (!scalar(reader))
        return error_set(err, EINVAL, "expected a plain value, not a list, a map or an alias");
    return store(reader, setting, scalar(reader), err);
}

static int read_value(struct reader *reader, const struct setting *setting, struct error *err)
{
    if (!setting->type->list_size)
        return read_item(reader, setting, err);

    memset(reader->settings + setting->offset, 0, setting->type->list_size);
    if (reader->event.type != YAML_SEQUENCE_START_EVENT)
        return is_null(reader) ? 0 : read_item(reader, setting, err);
    while (advance(reader, err) == 0) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (read_item(reader, setting, err) < 0)
            break;
    }
    return -1;
}

static const struct setting *nearest_setting(const struct setting *table, const char *key)
{
    const struct setting *nearest = table;
    for (const struct setting *setting = table; setting->key; setting++)
        if (text_distance(key, setting->key) < text_distance(key, nearest->key))
            nearest = setting;
    return nearest;
}

static int read_entry(struct reader *reader, struct error *err)
{
    const char *key = scalar(reader);
    if (!key || strlen(key) > KEY_LENGTH_MAX)
        return error_set(err, EINVAL, "expected the name of a setting");

    const struct setting *setting = nearest_setting(reader->table, key);
    if (!text_equal(key, setting->key))
        return error_set(err, EINVAL, "unknown setting \"%s\"; the nearest is \"%s\"", key,
                         setting->key);

    size_t *set_line = &reader->set_line[setting - reader->table];
    if (*set_line)
        return error_set(err, EINVAL, "%s is already set on line %zu", key, *set_line);
    *set_line = reader->line;

    if (advance(reader, err) < 0 || read_value(reader, setting, err) < 0)
        return error_wrap(err, "%s", setting->key);
    return 0;
}

static int read_entries(struct reader *reader, struct error *err)
{
    while (advance(reader, err) == 0) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return 0;
        if (read_entry(reader, err) < 0)
            break;
    }
    return -1;
}

static int read_stream(struct reader *reader, struct error *err)
{
    while (advance(reader, err) == 0) {
        switch (reader->event.type) {
        case YAML_STREAM_END_EVENT:
            return 0;
        case YAML_STREAM_START_EVENT:
        case YAML_DOCUMENT_START_EVENT:
        case YAML_DOCUMENT_END_EVENT:
            break;
        case YAML_MAPPING_START_EVENT:
            if (read_entries(reader, err) < 0)
                return -1;
            break;
        default:
            if (!is_null(reader))
                return error_set(err, EINVAL,
                                 "expected lines of \"key: value\", with a space after the colon");
        }
    }
    return -1;
}

int settings_load(const struct setting *table, const char *path, void *settings,
                  struct arena *arena, struct error *err)
{
    struct reader reader = {.table = table, .settings = settings, .arena = arena};
    if (file_read(AT_FDCWD, path, FILE_BYTES_MAX, &reader.source, err) < 0)
        return -1;
    AUTO_FREE uint8_t *source = reader.source.data;

    AUTO_FREE char *directory = realpath(dirname(arena_strdup(arena, path)), NULL);
    if (!directory)
        return error_errno(err, "find the directory of %s", path);
    reader.directory = directory;
    if (store_defaults(&reader, err) < 0)
        return -1;

    size_t rows = 0;
    while (table[rows].key)
        rows++;
    reader.set_line = ARENA_ARRAY(arena, size_t, rows);

    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, source, reader.source.length);
    int result = read_stream(&reader, err);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return result < 0 ? error_wrap(err, "%s:%zu", path, reader.line) : 0;
}

static void print_comment(const char *text, FILE *out)
{
    while (*text) {
        size_t length = strlen(text);
        if (length > HELP_COLUMNS)
            length = (size_t)((const char *)memrchr(text, ' ', HELP_COLUMNS + 1) - text);
        fprintf(out, "# %.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

void settings_describe(const struct setting *table, FILE *out)
{
    for (const struct setting *setting = table; setting->key; setting++) {
        bool is_list = setting->type->list_size;
        if (setting != table)
            fputc('\n', out);
        print_comment(setting->help, out);
        fprintf(out, "#%s:%s", setting->key, is_list ? " [" : setting->initial ? " " : "");
        for (const char *at = setting->initial; at && *at; at++)
            fprintf(out, *at == ' ' ? ",%c" : "%c", *at);
        fputs(is_list ? "]\n" : "\n", out);
    }
}
