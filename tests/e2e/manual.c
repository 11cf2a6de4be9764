/* The pages of the manual, for the tests of what they say. */
#include "tests/e2e/manual.h"

#include <unistd.h>

#include "base/embed.h"
#include "base/text.h"

#define FENCE "```"
#define INDENT "    "

enum {
    MOST_PAGES = 100
};

EMBED(packed_pages, "pages.base64");

const char *manual_path(const char *name)
{
    const char *folder = formatted("%s/manual", folders.root);

    if (!exists(folder)) {
        write_file(formatted("%s/packed", folder), packed_pages);
        prepare("cd %s && base64 -d packed | tar x --no-same-owner", folder);
    }
    return formatted("%s/%s", folder, name);
}

const char *manual_page(const char *name)
{
    return read_file(manual_path(name));
}

const char *next_line(const char **rest)
{
    const char *start = *rest, *end = strchrnul(start, '\n');

    *rest = end + (*end != '\0');
    return *start ? formatted("%.*s", (int)(end - start), start) : NULL;
}

const char *const *manual_pages(void)
{
    static const char *names[MOST_PAGES];
    const char *rest = shell("cd %s && find * -name '*.md' | sort", manual_path(""))->out;

    for (size_t i = 0; (names[i] = next_line(&rest)); i++)
        expect_true(i + 1 < MOST_PAGES);
    return names;
}

static const char *take_fenced(const char **rest)
{
    const char *start = *rest, *end = strstr(start, "\n" FENCE);

    expect_true(end);
    *rest = end + strlen("\n" FENCE);
    return formatted("%.*s\n", (int)(end - start), start);
}

static const char *take_indented(const char **rest)
{
    const char *text = "";

    while (text_after(*rest, INDENT))
        text = formatted("%s%s\n", text, next_line(rest) + strlen(INDENT));
    return text;
}

bool next_block(const char **rest, struct block *block)
{
    for (const char *line; (line = next_line(rest));) {
        if (text_after(line, FENCE)) {
            *block = (struct block){text_after(line, FENCE), take_fenced(rest)};
            return true;
        }
        if (!*line && text_after(*rest, INDENT)) {
            *block = (struct block){"", take_indented(rest)};
            return true;
        }
    }
    return false;
}

const char *block_with(const char *page, const char *text)
{
    const char *rest = manual_page(page);

    for (struct block block; next_block(&rest, &block);)
        if (strstr(block.text, text))
            return block.text;
    EXPECT(formatted("%s has no example with %s", page, text));
    return "";
}

const char *with_a_possible_user(const char *line)
{
    const char *option = strstr(line, "--user ");

    if (!option)
        return line;
    if (geteuid() == 0)
        prepare("chmod -R a+rwX %s", folders.root);
    return formatted("%.*s--user %u%s", (int)(option - line), line, geteuid() ?: 65534,
                     strchrnul(option + strlen("--user "), ' '));
}
