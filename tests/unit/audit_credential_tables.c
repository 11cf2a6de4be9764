/* The tables of commands in tests/fixtures, each as a script and, where it can be, as a list. */
#include <criterion/criterion.h>
#include <wordexp.h>

#include "audit/credential/seen.h"
#include "audit/mask.h"
#include "base/embed.h"
#include "base/memory.h"
#include "base/text.h"

EMBED(credentials, "tests/fixtures/credentials.txt");
EMBED(disguises, "tests/fixtures/disguises.txt");
EMBED(ordinary_commands, "tests/fixtures/ordinary-commands.txt");

/* Without the marks; if `masked`, with a mask for what they enclose. */
static char *unmarked(const char *text, bool masked)
{
    struct buffer out = {0};

    for (const char *open; (open = strstr(text, "«"));) {
        const char *secret = open + strlen("«"), *close = strstr(secret, "»");

        buffer_add(&out, text, (size_t)(open - text));
        buffer_add(&out, masked ? MASK_TEXT : secret,
                   masked ? strlen(MASK_TEXT) : (size_t)(close - secret));
        text = close + strlen("»");
    }
    buffer_add_text(&out, text);
    return buffer_take(&out);
}

static char *joined(char *const *words, bool masked)
{
    CLEANUP(mask_free) struct mask mask = {.seen = seen_create()};
    struct buffer list = {0};

    for (; *words; words++)
        buffer_add(&list, *words, strlen(*words) + 1);
    if (masked)
        mask_arguments(&mask, &list, NULL);
    for (size_t i = 0; i < list.length; i++)
        list.data[i] = list.data[i] ?: '|';
    return buffer_take(&list);
}

static void expect_list(char *const *given, char *const *wanted)
{
    AUTO_FREE char *got = joined(given, true), *expected = joined(wanted, false);

    cr_expect(text_equal(got, expected), "got %s\nfor %s", got, expected);
}

static void check_case(const char *text)
{
    AUTO_FREE char *given = unmarked(text, false), *wanted = unmarked(text, true);
    wordexp_t given_words, wanted_words;

    expect_list((char *[]){"sh", "-c", given, NULL}, (char *[]){"sh", "-c", wanted, NULL});
    if (strpbrk(given, "$~*") || wordexp(given, &given_words, WRDE_NOCMD) != 0)
        return;
    cr_assert_eq(wordexp(wanted, &wanted_words, WRDE_NOCMD), 0, "%s", wanted);
    expect_list(given_words.we_wordv, wanted_words.we_wordv);
    wordfree(&given_words);
    wordfree(&wanted_words);
}

static size_t check_table(const char *table)
{
    size_t count = 0;

    while (*table) {
        AUTO_BUFFER struct buffer text = {0};

        for (; *table != '\n' || table[1] == '\t'; table += *table == '\n' ? 2 : 1)
            buffer_add_byte(&text, *table);
        table++;
        if (text.length && *text.data != '#') {
            check_case(text.data);
            count++;
        }
    }
    return count;
}

Test(audit_credential_tables, each_way_loses_its_secret_and_nothing_else)
{
    cr_expect_geq(check_table(credentials), 150);
}

Test(audit_credential_tables, ordinary_commands_stay_as_they_are)
{
    cr_expect_geq(check_table(ordinary_commands), 130);
}

Test(audit_credential_tables, a_command_cannot_pass_for_a_credential)
{
    cr_expect_geq(check_table(disguises), 30);
}
