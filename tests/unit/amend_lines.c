/* Which lines "always" adds to sysgate.ini, where it puts them, and that they mean no more. */
#include <ctype.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/unit/amend_fixture.h"

#define ASK_ALL                                                                                \
    "base = none\n[default]\nread = ask\nwrite = ask\nconnect = ask\nlisten = ask\ncommand = " \
    "ask\n"

enum {
    ROUNDS = 150
};

LOAD_SUITE(amend_lines);

Test(amend_lines, a_default_gets_an_allow_for_just_that_kind_and_file)
{
    start_project("");

    cr_assert_str_empty(answer_always(reading("../notes/a")));

    cr_expect_str_eq(text_of("sysgate.ini"), "[allow]\nread = ~/notes/a\n");
    cr_expect_eq(next_verdict(reading("../notes/a")), VERDICT_ALLOW);
    cr_expect_eq(next_verdict(reading("../notes/b")), VERDICT_ASK);
    cr_expect_eq(next_verdict((struct attempt){KIND_WRITE, .path = "../notes/a"}), VERDICT_ASK);
}

Test(amend_lines, an_ask_gets_an_exception_and_an_allow_only_if_it_needs_one)
{
    struct attempt writing = {KIND_WRITE, .path = "../notes/a"};
    start_project("[ask]\nread = src\n  ~/notes\n");

    cr_assert_str_empty(answer_always(reading("src/a")));
    cr_assert_str_empty(answer_always(writing));

    cr_expect_str_eq(text_of("sysgate.ini"), "[ask]\nread = src\n  ~/notes\nread = !src/a\n"
                                             "read = !~/notes/a\n\n[allow]\nwrite = ~/notes/a\n");
    cr_expect_eq(next_verdict(reading("src/a")), VERDICT_ALLOW);
    cr_expect_eq(next_verdict(writing), VERDICT_ALLOW);
    cr_expect_eq(next_verdict(reading("src/b")), VERDICT_ASK);
}

Test(amend_lines, every_other_byte_is_kept_and_the_line_ending_is_followed)
{
    static const char *const cases[][2] = {
        {"; mine\r\n[Allow] ; why\r\nread = a\r\n  b\r\n\r\n; next\r\n[deny]\r\nread = c",
         "; mine\r\n[Allow] ; why\r\nread = a\r\n  b\r\nread = /x\r\n\r\n; next\r\n[deny]\r\n"
         "read = c"},
        {"[allow]\rread = a", "[allow]\rread = a\rread = /x\r"},
        {"\xef\xbb\xbf[deny]\nread = a ; [allow] \\",
         "\xef\xbb\xbf[deny]\nread = a ; [allow] \\\n\n[allow]\nread = /x\n"},
        {"  [allow]\n  [deny]\n  read = a\n", "  [allow]\nread = /x\n  [deny]\n  read = a\n"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_project(cases[i][0]);

        cr_assert_str_empty(answer_always(reading("/x")));
        cr_assert_str_empty(answer_always(reading("/x")));

        cr_expect_str_eq(text_of("sysgate.ini"), cases[i][1]);
        cr_expect_eq(next_verdict(reading("/x")), VERDICT_ALLOW);
    }
}

Test(amend_lines, text_that_is_not_one_plain_pattern_is_refused)
{
    static const char *const patterns[] = {
        "a\nread = /", "a\r[allow]", "a ; b", "!a", "${HOME}", "\"a\"",
        "a[",          "a\\",        " a",    "",   "a, b",
    };
    start_project(ASK_ALL);
    struct ruling ruling = judge(reading("a"));
    struct error error;

    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        cr_expect_lt(
            amend_rules(last_policy(), SOURCE_PROJECT, &ruling, KIND_READ, patterns[i], &error), 0,
            "%s", patterns[i]);
    cr_expect_str_eq(text_of("sysgate.ini"), ASK_ALL);
}

Test(amend_lines, no_line_is_added_that_would_lift_a_built_in_deny)
{
    const struct endpoint numeric = {.type = ENDPOINT_NAME, .port = -1, .name = "169.254.7.7"};
    const struct attempt attempts[] = {
        {KIND_WRITE, .path = "../other/.git/hooks/pre-commit", .removal = true},
        {KIND_WRITE, .path = "../other/.git/hooks", .directory = true},
        {KIND_READ, .path = "../other/.env", .directory = true},
        {KIND_EXEC, .path = "../link"},
        {KIND_CONNECT, .endpoint = &numeric},
    };
    cr_assert_eq(symlink(".ssh", "../link"), 0);
    start_project("");

    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        cr_assert_eq(judge(attempts[i]).verdict, VERDICT_ASK, "%zu", i);
        cr_expect_not(offers_always(attempts[i]), "%zu", i);
        cr_expect(strstr(answer_always(attempts[i]), "denies"), "%zu", i);
    }
    cr_expect_str_empty(text_of("sysgate.ini"));
    cr_expect(offers_always((struct attempt){KIND_WRITE, .path = "../other/a", .removal = true}));
}

Test(amend_lines, an_exception_alone_lifts_nothing_and_may_name_what_is_denied)
{
    struct attempt listing = {KIND_READ, .path = "sub/.env", .directory = true};
    start_project("[ask]\nread = sub\n");

    cr_assert_str_empty(answer_always(listing));

    cr_expect_eq(next_verdict(listing), VERDICT_ALLOW);
    cr_expect(judge(reading("sub/.env")).cover.mask);
}

/* A name made of what means something in a rules file, a pattern or a shell, and of any byte. */
static char *odd_name(unsigned *seed)
{
    static const char *const pieces[] = {
        "*",         "**",   "?",    "[a-z]",  "{a,b}",  "!",       "~",      "${HOME}",
        "$HOME",     "\\",   "\"",   "'",      " ",      " ;",      " #",     "=",
        ", ",        "\n",   "\r",   "\t",     "@",      ":",       ".a",     "\\x41",
        "\n[allow]", "\xa0", "read", "\u202e", "\u201c", "!\u2018", "\ufeff",
    };
    struct buffer name = {0};

    for (int left = 1 + rand_r(seed) % 5; left > 0; left--) {
        char byte = (char)(1 + rand_r(seed) % 255);

        if (rand_r(seed) % 4 || byte == '/' || byte == '.')
            buffer_add_text(&name, pieces[(size_t)rand_r(seed) % COUNT_OF(pieces)]);
        else
            buffer_add_byte(&name, byte);
    }
    return buffer_take(&name);
}

/* `name` is what `attempt` points to. It is changed a byte at a time, to catch any wildcard. */
static void expect_exact_rule(struct attempt attempt, char *name)
{
    size_t before = last_ruleset()->rule_count;

    cr_assert_str_empty(answer_always(attempt));
    cr_assert_eq(next_verdict(attempt), VERDICT_ALLOW, "%s", text_of("sysgate.ini"));
    cr_assert_eq(last_ruleset()->rule_count, before + 1, "%s", text_of("sysgate.ini"));
    for (char *at = name; *at; at++) {
        char original = *at;

        *at = original == 'q' ? 'z' : 'q';
        cr_assert_eq(judge(attempt).verdict, VERDICT_ASK, "%s", text_of("sysgate.ini"));
        *at = original;
    }
}

static void round_trip(unsigned seed, void (*try)(char *name))
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FREE char *name = odd_name(&seed);

        start_project(ASK_ALL "[ask]\nread = asked\n[allow]\nread = asked\n");
        try(name);
    }
}

static void try_path(char *name)
{
    AUTO_FREE char *excepted = must_format("asked/%s", name);

    expect_exact_rule(reading(name), name);
    expect_exact_rule(reading(excepted), excepted + strlen("asked/"));
}

static void try_command(char *name)
{
    expect_exact_rule((struct attempt){KIND_COMMAND, .argv = (char *[]){"tool", name, "", NULL}},
                      name);
    expect_exact_rule((struct attempt){KIND_COMMAND, .argv = (char *[]){name, NULL}}, name);
}

static void try_socket(char *name)
{
    AUTO_FREE char *path = must_format("%s/%s", last_ruleset()->workspace, name);
    struct endpoint named = {.type = ENDPOINT_UNIX, .name = path};
    struct endpoint abstract = {.type = ENDPOINT_ABSTRACT, .name = name};

    expect_exact_rule((struct attempt){KIND_CONNECT, .endpoint = &named}, strrchr(path, '/') + 1);
    expect_exact_rule((struct attempt){KIND_LISTEN, .endpoint = &abstract}, name);
}

/* No rule can name a host with such characters, so refusing to add one is right as well. */
static void try_host(char *name)
{
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);

    AUTO_FREE char *host = must_format("%s.example.test", name);
    struct endpoint endpoint = {.type = ENDPOINT_NAME, .name = host, .port = -1};
    struct attempt attempt = {KIND_CONNECT, .endpoint = &endpoint};
    size_t before = last_ruleset()->rule_count;
    bool added = !*answer_always(attempt);

    cr_assert_eq(next_verdict(attempt), added ? VERDICT_ALLOW : VERDICT_ASK, "%s", host);
    cr_assert_eq(last_ruleset()->rule_count, before + added);
    endpoint.name = "other.example.test";
    cr_assert_eq(judge(attempt).verdict, VERDICT_ASK, "%s", text_of("sysgate.ini"));
}

Test(amend_lines, an_odd_path_becomes_one_rule_for_itself_alone)
{
    round_trip(1, try_path);
}

Test(amend_lines, an_odd_command_becomes_one_rule_for_itself_alone)
{
    round_trip(2, try_command);
}

Test(amend_lines, an_odd_socket_becomes_one_rule_for_itself_alone)
{
    round_trip(3, try_socket);
}

Test(amend_lines, an_odd_host_never_widens_or_breaks_the_rules)
{
    round_trip(4, try_host);
}
