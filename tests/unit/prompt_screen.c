/* A question's lines and keys, and what is made of the bytes that pass a terminal. */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "base/memory.h"
#include "helpers/tty/display.h"
#include "helpers/tty/input.h"
#include "supervisor/prompt/screen.h"
#include "supervisor/prompt/terminal_keys.h"

static struct question example(void)
{
    return (struct question){
        .deadline = clock_milliseconds() + 60000,
        .kind = KIND_CONNECT,
        .shown = "stats.example.com:443",
        .rule = "default:40",
        .by_default = true,
        .lineage = "npm install > sh -c > node post.js",
        .earlier = "read ./.env",
        .widths = {"connect = stats.example.com:443", "connect = *.example.com:443"},
        .width_count = 2,
        .may_keep = true,
    };
}

static const char *drawn(const struct question *question, size_t width, size_t columns)
{
    static struct buffer out;

    buffer_truncate(&out, 0);
    size_t lines = screen_draw(&out, question, width, columns, false);
    for (const char *line = out.data, *end; (end = strstr(line, "\r\n")); line = end + 2, lines--)
        cr_assert_leq((size_t)(end - line), columns, "too wide: %s", line);
    cr_assert_eq(lines, 0);
    return out.data;
}

Test(prompt_screen, says_who_wants_what_and_what_an_answer_covers)
{
    struct question question = example();

    cr_assert_str_eq(strchr(drawn(&question, 1, 80), '\n') + 1,
                     "npm install > sh -c > node post.js\r\n"
                     "wants to connect to stats.example.com:443   (no rule)\r\n"
                     "earlier it tried to read ./.env (denied)\r\n"
                     "[r] and [a] allow: connect = *.example.com:443\r\n"
                     "[y] once  [r] this run  [a] always  [w] widen  [n] deny  [k] kill\r\n");
}

Test(prompt_screen, names_stay_text)
{
    struct question question = example();
    char hostile[] = {'a', '\033', '[', 'm', '\n', '\xe2', '\x80', '\xae', '\0'};

    question.shown = question.lineage = question.earlier = question.rule = question.widths[0] =
        hostile;
    question.by_default = false;
    const char *text = drawn(&question, 0, 80);

    cr_assert_not_null(strstr(text, "a\\x1b[m\\x0a\\xe2\\x80\\xae"));
    cr_assert_null(strpbrk(text, "\033\xe2"));
}

Test(prompt_screen, a_long_subject_keeps_both_ends_at_any_width)
{
    struct question question = example();
    AUTO_FREE char *subject = must_format("good.%03000d.Z", 0);

    question.shown = question.lineage = question.widths[0] = subject;
    for (size_t columns = 16; columns < 200; columns++) {
        const char *wish = strstr(drawn(&question, 0, columns), "wants to");

        cr_assert_lt(strchr(wish, 'Z'), strstr(wish, "earlier"));
        cr_assert_lt(strlen(wish), 1600);
    }
}

Test(prompt_screen, widening_goes_round_and_applies_only_to_lasting_answers)
{
    struct question question = example();
    struct answer answer = {0};

    cr_assert_not(screen_press(&question, 'w', &answer));
    cr_assert(screen_press(&question, 'r', &answer));
    cr_assert(answer.choice == CHOICE_ALLOW && answer.scope == SCOPE_RUN && answer.width == 1);
    cr_assert(screen_press(&question, 'y', &answer));
    cr_assert(answer.scope == SCOPE_ONCE && answer.width == 0);
    screen_press(&question, 'w', &answer);
    screen_press(&question, 'w', &answer);
    cr_assert_eq(answer.width, 0);
}

Test(prompt_screen, what_is_not_on_offer_is_neither_shown_nor_taken)
{
    struct question question = example();
    struct answer answer = {0};

    question.may_keep = false;
    cr_assert_null(strstr(drawn(&question, 0, 80), "[a]"));
    for (const char *key = "aY\r "; *key; key++)
        cr_assert_not(screen_press(&question, *key, &answer));
}

static bool counts(struct input *input, struct keys *keys, char byte, int64_t now)
{
    bool is_key = input_follow(input, (unsigned char)byte, now) && keys_are_silent(keys, now);

    keys_hear(keys, now);
    return is_key;
}

Test(prompt_screen, no_letter_of_a_reply_is_a_key_however_slowly_it_comes)
{
    static const char *const replies[] = {"\033[?1;2$y", "\033]ly\033\\", "\033P1$ry\033\\",
                                          "\2330n", "\x9dy\x9c"};
    int64_t now = 0;

    for (size_t i = 0; i < sizeof replies / sizeof *replies; i++) {
        struct input input = {0};
        struct keys keys = {0};

        for (const char *byte = replies[i]; *byte; byte++)
            cr_assert(!counts(&input, &keys, *byte, now += 1000) || *byte == '\\');
        cr_assert_not(counts(&input, &keys, 'y', now += 1));
        cr_assert(counts(&input, &keys, 'y', now += SILENCE_BEFORE));
    }
}

Test(prompt_screen, the_display_is_followed_across_writes)
{
    struct display display = {0};

    for (const char *byte = "\033]0;title\a\033[?1;1049h\033[2;9rtext\xe2\x80"; *byte; byte++)
        display_follow(&display, byte, 1);

    cr_assert(display.alternate && !display.recoloured);
    cr_assert_str_eq(display.region, "\033[2;9r");
    cr_assert_eq(display.unfinished_length, 2);
}
