#include "common/base/text.h"

#include <sys/param.h>

#include "common/base/memory.h"

bool text_list_contains(struct text_list list, const char *text)
{
    for (size_t i = 0; i < list.count; i++)
        if (text_equal(list.items[i], text))
            return true;
    return false;
}

char *text_defuse(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        bool is_c1_in_utf8 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;
        if (is_c1_in_utf8)
            at[0] = at[1] = '?';
        else if (*at < ' ' || *at == 0x7f)
            *at = '?';
    }
    return text;
}

size_t text_distance(const char *a, const char *b)
{
    size_t width = strlen(b);
    AUTO_FREE size_t *row = xcalloc(width + 1, sizeof(*row));
    for (size_t j = 0; j <= width; j++)
        row[j] = j;

    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t substituted = diagonal + (*a != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(substituted, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}
