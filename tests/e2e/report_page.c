/* The steps, changes and patches that a page holds. slow_report_page.c looks at it in a browser. */
#include "tests/e2e/reporting.h"

SUITE(report_page);

#define TOKEN "ghp_dummy0dummy1dummy2dummy3dummy4dummy5"
#define KEY_LINE "ZHVtbXkxZHVtbXkyZHVtbXkzZHVtbXk0ZHVtbXk1ZHVtbXk2ZHVtbXk3ZHVtbXk4"

static const char *work_of(const char *arguments)
{
    static const char opening[] = "id=\"work\">";

    prepare("sysgate report --html ~/page.html %s", arguments);

    const char *start = strstr(read_file("~/page.html"), opening) + strlen(opening);
    return formatted("%.*s", (int)strcspn(start, "<"), start);
}

static void expect_as_diff(json_t *listing, const char *arguments)
{
    json_t *wanted = parse_json(shell("sysgate diff --json %s", arguments)->out), *change;
    json_t *shown = json_object_get(listing, "changes");
    size_t index;

    wanted = json_object_get(wanted, "changes");
    expect_true(json_array_size(wanted) > 0);
    expect_number(json_array_size(shown), json_array_size(wanted));
    json_array_foreach(wanted, index, change)
    {
        for (const char *const *key = WORDS("change", "path", "from", "pid", "fold"); *key; key++)
            expect_text(json_member(json_array_get(shown, index), *key) ?: "",
                        json_member(change, *key) ?: "");
    }
}

Test(report_page, it_has_the_changes_that_diff_lists_for_the_whole_and_for_each_step)
{
    prepare("echo old > old; echo same > same");
    supervised("--session work", "echo one > notes; mv old new; echo same > same");
    supervised("--session work", "echo two > notes; rm new; git init -q --template=");
    const char *work = work_of("session:work");
    json_t *steps = json_object_get(parse_json(work), "steps");

    expect_as_diff(json_object_get(parse_json(work), "whole"), "session:work");
    expect_as_diff(json_array_get(steps, 0), "session:work --step 1");
    expect_as_diff(json_array_get(steps, 1), "session:work --step 2");
    expect_contains(work, "-one\\n+two\\n");

    work = work_of("session:work --step 1");
    expect_as_diff(json_object_get(parse_json(work), "whole"), "session:work --step 1");
    expect_lacks(read_file("~/page.html"), "+two");
}

Test(report_page, no_patch_shows_a_secret)
{
    write_file(".env", "PLAIN=" SECRET "\n");
    write_file("gradle.properties", "odd=" SECRET "\npassword=x\n");
    write_file("~/outside/key", DUMMY_KEY);
    write_file("~/outside/code", "int shown;\npassword = \"" SECRET "\"\n"
                                 "https://me:" SECRET "@host/\nvalue-of-a-variable\n");
    write_file("token", TOKEN "\n");
    write_file("~/outside/age", "AGE-SECRET-KEY-1" KEY_LINE "\n");
    write_file("long", "-----BEGIN PRIVATE KEY-----\n");
    prepare("yes " KEY_LINE " | head -n 20 >> long");
    setenv("A_TOKEN", "value-of-a-variable", 1);
    prepare("sysgate observe -- sh -c 'echo B=1 >> .env; cp .env prod.env\n"
            "cp ~/outside/code ~/outside/key ~/outside/age .; rm token\n"
            "sed -i s/=x/=y/ gradle.properties; sed -i 12d long'");
    const char *work = work_of("");

    expect_contains(work, "+int shown;\\n+password = \\\"[masked]\\\"\\n");
    expect_contains(work, "it holds a private key");
    for (const char *const *secret = WORDS(SECRET, TOKEN, "ZHVtbXl", KEY_LINE, "of-a-variable");
         *secret; secret++)
        expect_lacks(read_file("~/page.html"), *secret);
}

Test(report_page, a_long_patch_is_cut_and_says_by_how_much)
{
    supervised("", "seq 3000 > long; head -c 300000 /dev/zero | tr '\\0' x > wide");

    expect_json(work_of(""), "whole.changes.0.added=3000", "whole.changes.0.lines_left_out=1001",
                "whole.changes.1.added=1", "whole.changes.1.lines_left_out=2");
}

Test(report_page, a_held_change_is_listed_as_held)
{
    supervised("", "echo 'echo hi' > .envrc");

    expect_json(work_of(""), "whole.changes.0.change=held", "whole.changes.0.path=./.envrc");
}

Test(report_page, without_a_store_it_says_that_changes_are_unknown)
{
    supervised("--no-undo --steps", "sh -c 'echo one > notes'; true");
    expect_json(work_of(""), "unknown=*--no-undo", "!whole", "steps.0.command=echo one > notes");

    supervised("", "echo two > notes");
    prepare("sed '1s/\"mode\"/\"note\":1,&/' %s > forged", log_path());
    expect_json(work_of("forged"), "unknown=there is no undo store*", "!whole");
}
