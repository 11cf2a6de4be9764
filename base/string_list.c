/* Between lists of strings and arrays like argv. */
#include "base/string_list.h"

#include "base/memory.h"

void string_list_add_all(struct buffer *list, char *const *words)
{
    for (; *words; words++)
        string_list_add(list, *words);
}

char **string_list_words(const struct buffer *list)
{
    size_t count = 0;

    FOR_EACH_STRING(word, list)
        count++;

    char **words = must_allocate(count + 1, sizeof *words), **next = words;
    FOR_EACH_STRING(word, list)
        *next++ = (char *)word;
    return words;
}
