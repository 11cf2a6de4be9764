/* Where rules come from: bases, includes, flags, the workspace and its trusted file. */
#include <sys/stat.h>

#include "base/text.h"
#include "rules/trust.h"
#include "tests/unit/load_fixture.h"

#define TRUST_LIST "../.local/state/sysgate/trust"

/* The machine's folder, the user's, and sysgate.ini. */
enum {
    ALWAYS_KEPT = 3
};

LOAD_SUITE(load_sources);

static const struct trust_version any_version = {.seal = {.data = "00", .length = 2}};

static const char *load_plainly(void)
{
    return load_with("workspace", ".");
}

static const char *default_source(enum kind kind)
{
    return last_ruleset()->sources[last_ruleset()->defaults[kind].source].name;
}

Test(load_sources, includes_start_at_the_including_file_and_a_diamond_loads_once)
{
    put_file("team/left", "include = ../shared\n");
    put_file("team/right", "include = ~/project/shared\n[deny]\nread = b\n");
    put_file("shared", "[deny]\nread = a\n");

    expect_rules(load_text("include = team/left\n  team/right\n"),
                 "team/../shared:2 deny read a\nteam/right:3 deny read b\n");
    cr_expect_eq(last_ruleset()->file_count, ALWAYS_KEPT + 4);
}

Test(load_sources, a_bad_include_is_refused_where_it_stands)
{
    put_file("loop", "\ninclude = r\n");
    cr_assert_eq(mkfifo("pipe", 0600), 0);

    expect_refusal(load_text("include = loop"), "error: loop:2: an include cycle");
    expect_refusal(load_text("include = absent"), "r:1: cannot read absent: No such file");
    expect_refusal(load_text("include = pipe"), "r:1: pipe is not a regular file");
}

Test(load_sources, includes_nest_only_so_deep)
{
    for (int i = 0; i < 40; i++) {
        AUTO_FREE char *name = must_format("n%d", i);
        AUTO_FREE char *text = must_format("include = n%d\n", i + 1);

        put_file(name, text);
    }
    expect_refusal(load_with("rules", "n0"), "nested more than 32 deep");
}

Test(load_sources, a_pipe_can_be_a_rules_file)
{
    static const char text[] = "[deny]\nread = a\n";
    int ends[2];

    cr_assert(pipe(ends) == 0 && write(ends[1], text, strlen(text)) > 0 && close(ends[1]) == 0);
    AUTO_FREE char *path = must_format("/dev/fd/%d", ends[0]);
    AUTO_FREE char *wanted = must_format("%s:2 deny read a\n", path);

    expect_rules(load_with("rules", path, "rules", "/dev/null"), wanted);
    cr_expect_eq(last_ruleset()->file_count, ALWAYS_KEPT + 2); /* the drafts for answers */
}

Test(load_sources, the_later_default_wins_in_the_order_base_project_files_flags)
{
    put_file("sysgate.ini", "[default]\nread = deny\nwrite = deny\nexec = deny\n");
    put_file("extra", "[default]\nread = allow\nwrite = allow\n");
    trust_project();

    load_with("default", "read=ask", "rules", "extra");

    cr_expect_str_eq(default_source(KIND_READ), "flags");
    cr_expect_str_eq(default_source(KIND_WRITE), "extra");
    cr_expect_str_eq(default_source(KIND_EXEC), "sysgate.ini");
    cr_expect_str_eq(default_source(KIND_CONNECT), "default");
}

Test(load_sources, two_different_bases_are_refused)
{
    expect_rules(load_text("base = none"), "");
    expect_refusal(load_text("base = default"), "conflicts with the base 'default' at r:1");
}

Test(load_sources, a_flag_is_one_line_with_no_comment)
{
    expect_rules(load_with("base", "none", "deny", "read = a #1", "allow", "write=!b"),
                 "flags:2 deny read a #1\nflags:3 allow write except b\n");
    expect_refusal(load_with("deny", "secrets"), "--deny secrets: expected KEY=VALUE");
    expect_refusal(load_with("limit", "10m"), "such as time=10m");
    expect_refusal(load_with("secret", "dummy"), "--secret: expected KEY=VALUE, such as 'env=");
    expect_refusal(load_with("include", "npm,pypi"), "its own line or flag");
    expect_refusal(load_with("deny", "read="), "the value is empty");
    expect_refusal(load_with("deny", "read=a\nread=b"), "one line");
    expect_refusal(load_with("limit", "time=soon"), "'soon' is not a length of time");
    cr_expect_null(strstr(load_with("env", "TOKEN=dummy"), "dummy"));
}

Test(load_sources, a_file_cannot_pass_for_a_profile)
{
    put_file("default", "[deny]\nread = a\n");

    expect_rules(load_with("rules", "default"), "./default:2 deny read a\n");
}

Test(load_sources, home_is_the_workspace_only_when_named)
{
    cr_assert_eq(chdir(".."), 0);
    expect_refusal(load_with("base", "none"), "HOME or above");
    expect_rules(load_with("workspace", "."), "");
    cr_assert_eq(chdir(".."), 0);
    expect_refusal(load_with("base", "none"), "HOME or above");
    expect_refusal(load_with("workspace", "/dev/null"), "not a directory");
}

Test(load_sources, an_untrusted_project_file_that_could_block_is_never_opened)
{
    cr_assert_eq(mkfifo("sysgate.ini", 0600), 0);

    expect_rules(load_plainly(), "");
}

Test(load_sources, trust_covers_the_bytes_and_the_includes)
{
    put_file("sysgate.ini", "include = team\n");
    put_file("team", "[allow]\nread = a\n");
    expect_rules(load_plainly(), "");

    trust_project();
    expect_rules(load_plainly(), "team:2 allow read a\n");

    put_file("team", "not even rules");
    expect_refusal(load_plainly(), "team has changed since it was trusted");
    put_file("sysgate.ini", "");
    expect_refusal(load_plainly(), "sysgate.ini has changed since it was trusted");
    cr_assert_eq(unlink("sysgate.ini"), 0);
    expect_refusal(load_plainly(), "is gone");
    cr_assert_eq(mkfifo("sysgate.ini", 0600), 0);
    expect_refusal(load_plainly(), "not a regular file");
}

Test(load_sources, trust_covers_the_path)
{
    put_file("sysgate.ini", "[allow]\nread = a\n");
    put_file("../copy/sysgate.ini", "[allow]\nread = a\n");
    trust_project();

    expect_rules(load_with("workspace", "../copy"), "");
}

Test(load_sources, a_version_1_trust_list_is_read)
{
    AUTO_BUFFER struct buffer seal = {0};
    AUTO_FREE char *found = NULL;
    struct error error;

    put_file(TRUST_LIST, "sysgate-trust 1\n"
                         "7db2bf5f540ad1d7d6779ab92bf5471bacddf66051cf7b0b7289b4a472e9bb7a,"
                         "20a029e0c712c1908df7d3b8695ee6e1452a08e57d5f9d582bf5568c1134497d"
                         " /srv/a b\\x0a/sysgate.ini\n");
    trust_seal_add(&seal, "/srv/a b\n/sysgate.ini", "include = team\n", 15);
    trust_seal_add(&seal, "/srv/a b\n/team", "", 0);

    cr_assert_eq(trust_grant("/srv/other/sysgate.ini", &any_version, &error), 0);
    cr_assert_eq(trust_find("/srv/a b\n/sysgate.ini", &found, &error), 0);
    cr_expect_str_eq(found, seal.data);
}

Test(load_sources, an_unreadable_trust_list_is_an_error_and_is_not_overwritten)
{
    struct error error;

    put_file("sysgate.ini", "");
    put_file(TRUST_LIST, "sysgate-trust 1\nnonsense\n");
    expect_refusal(load_plainly(), "damaged");

    put_file(TRUST_LIST, "sysgate-trust 2\n");
    cr_expect_lt(trust_grant("/a/sysgate.ini", &any_version, &error), 0);
    expect_refusal(load_plainly(), "from a newer sysgate");
}
