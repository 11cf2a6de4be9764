/* The text of rules files: what people save reads as meant, and the rest is refused by name. */
#include "base/text.h"
#include "rules/load/value.h"
#include "tests/unit/load_fixture.h"

LOAD_SUITE(load_text);

Test(load_text, files_as_people_save_them_give_the_same_rules)
{
    static const char *const spellings[] = {
        "[deny]\nread = a b\nread = !c\n",
        "[deny]\r\nread = a b\r\nread = !c\r\n",
        "[deny]\rread = a b\rread = !c",
        "\xef\xbb\xbf[deny]\nread=a b\nread=!c",
        "  [ DENY ]  \n  Read = a b  \n\tREAD\t=\t!c\t\n",
        "[deny]\nread = a b\n    !c\n",
        "[deny] ; why\nread = a b # it's \"so\nread = !c\t; \xe9\n",
        "[deny]\nread = \"a b\"\nread = \"!c\"\n",
        "[deny]\nread = 'a b'\nread = ! 'c'\n",
        "[deny]\nread: a b\n  read: !c\n",
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        expect_rules(load_text(spellings[i]), "r:2 deny read a b\nr:3 deny read except c\n");
}

Test(load_text, an_indented_line_is_a_key_a_header_or_one_more_value)
{
    expect_rules(load_text("[allow]\nconnect =\n  localhost:80\n\n  ; note\n  [::1]:80\n"
                           "  read = a\n  [ab]*.txt\n  [deny]\n  read = b\n"),
                 "r:3 allow connect localhost:80\nr:6 allow connect [::1]:80\n"
                 "r:7 allow read a\nr:8 allow read [ab]*.txt\nr:10 deny read b\n");
}

Test(load_text, quotes_and_backslashes_keep_what_would_be_syntax)
{
    static const char *const values[][2] = {
        {"read = \"a ; b, #c\" ; gone", "read a ; b, #c"},
        {"read = a#b;c", "read a#b;c"},
        {"read = a\\ #b\\ ", "read a\\ #b\\ "},
        {"read = \\!a\\,b", "read \\!a\\,b"},
        {"read = *.{pem,key}", "read *.{pem,key}"},
        {"read = Jo's \xc3\xa9t\xc3\xa9/$id.tsx", "read Jo's \xc3\xa9t\xc3\xa9/$id.tsx"},
        {"read = a\u3000\u0647\u200c\u0647", "read a\u3000\u0647\u200c\u0647"},
        {"command = \"git push\"", "command git push"},
        {"command = \"my tool\" \"a ; b\"", "command \"my tool\" \"a ; b\""},
        {"command = gcc -Wl,-s 'a, ${B}'", "command gcc -Wl,-s 'a, ${B}'"},
    };

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        AUTO_FREE char *text = must_format("[deny]\n%s\n", values[i][0]);
        AUTO_FREE char *wanted = must_format("r:2 deny %s\n", values[i][1]);

        expect_rules(load_text(text), wanted);
    }
}

Test(load_text, a_long_line_is_kept_whole)
{
    AUTO_FREE char *text = must_format("; %09000d\n[deny]\nread = %03000d\n", 1, 2);
    AUTO_FREE char *wanted = must_format("r:3 deny read %03000d\n", 2);

    expect_rules(load_text(text), wanted);
}

Test(load_text, a_value_is_whole_wherever_the_line_buffer_ends_in_it)
{
    for (int width = 180; width < 205; width++) {
        AUTO_FREE char *text =
            must_format("[deny]\nread = %0*d  $;b\n  %0*d  $\\ \n", width, 1, width, 2);
        AUTO_FREE char *wanted =
            must_format("r:2 deny read %0*d  $;b\nr:3 deny read %0*d  $\\ \n", width, 1, width, 2);

        expect_rules(load_text(text), wanted);
    }
}

Test(load_text, a_variable_is_literal)
{
    setenv("DATA", "/a*/{b} #c\n", 1);
    setenv("SERVER", "[::1]:80", 1);

    expect_rules(load_text("[allow]\nread = ${DATA}/*\nconnect = ${SERVER}\nread = \\${DATA}\n"),
                 "r:2 allow read /a\\*/\\{b\\}\\ \\#c\\x0a/*\nr:3 allow connect [::1]:80\n"
                 "r:4 allow read \\${DATA}\n");
}

Test(load_text, an_optional_rule_needs_a_folder_of_its_own)
{
    const char *const useless[] = {"", "relative", "/", "/a/..", getenv("HOME")};
    const char *text = "[allow]\nwrite.optional = ${SCRATCH}\n";

    expect_rules(load_text(text), "");
    for (size_t i = 0; i < COUNT_OF(useless); i++) {
        setenv("SCRATCH", useless[i], 1);
        expect_rules(load_text(text), "");
    }
    setenv("SCRATCH", "/scratch/", 1);
    expect_rules(load_text(text), "r:2 allow write /scratch\n");
}

Test(load_text, a_fault_is_refused_with_its_line_and_cause)
{
    static const char *const faults[][2] = {
        {"[deny]\nwirte = a", "r:2: unknown kind 'wirte'; did you mean 'write'?"},
        {"\n[denny]\n", "r:2: unknown section 'denny'; did you mean 'deny'?"},
        {"[deny]\nread.silent = a", "r:2: unknown mark"},
        {"[deny]\nread.temp = a", "r:2: the mark 'temp' belongs in [allow]"},
        {"[allow]\nread.temp = a\n[deny]\nread.temp = a", "r:4: the mark 'temp' belongs in"},
        {"[default]\nread = alow", "r:2: unknown verdict 'alow'; did you mean 'allow'?"},
        {"[default]\nread = !deny", "r:2: only a pattern"},
        {"include = @defualt", "r:1: unknown built-in profile 'defualt'; did you mean"},
        {"read = a", "r:1: 'read' needs a section"},
        {"[deny]\ninclude = a", "r:2: 'include' belongs at the top"},
        {"[deny\nread = a", "r:1: '[deny' lacks its closing"},
        {"[allow]\nread = a\n  [deny\n", "r:3: '[deny' lacks its closing"},
        {"[deny] read = a", "r:1: 'read = a' follows a section header"},
        {"[]", "r:1: [] is not the name"},
        {"[deny]\nread = a\nb", "r:3: expected KEY = VALUE"},
        {"[deny]\n  b", "r:2: expected KEY = VALUE"},
        {"[deny]\nread =\nwrite = a", "r:2: this key has no value"},
        {"[deny]\nread = #a\n", "r:2: this key has no value"},
        {"[deny]\nread = \"\"", "r:2: the value is empty"},
        {"[deny]\nread = !", "r:2: the value is empty"},
        {"[deny]\nread == a", "r:2: one '=' too many"},
        {"[deny]\nread = a, b", "comma-separated"},
        {"[deny]\nread = {a, b}", "comma-separated"},
        {"[deny]\nread = \"a\",\"b\"", "comma-separated"},
        {"[deny]\ncommand = curl,wget", "comma-separated"},
        {"[deny]\ncommand = git push, rm", "comma-separated"},
        {"[deny]\nread = \"a ; b", "stray quote"},
        {"[deny]\nread = \"a\" \"b\"", "stray quote"},
        {"[deny]\nread = \xe2\x80\x9c\x61\xe2\x80\x9d", "curly quotes"},
        {"[deny]\nread = a\xc2\xa0", "U+00A0"},
        {"[deny]\nread = a\xe2\x80\x8bz", "U+200B"},
        {"[deny]\nread = my\u00a0files", "U+00A0"},
        {"[deny]\ncommand = git\u3000push", "U+3000"},
        {"[deny]\nread = caf\xe9", "not UTF-8"},
        {"[deny]\nread = a \\\n  b", "r:2: a backslash ends the value"},
        {"[deny]\nread = $HOME/a", "write ${HOME}"},
        {"[deny]\nread = ${HOME", "is not ${NAME}"},
        {"[deny]\nread = ${UNSET}/a", "UNSET is not set"},
        {"[deny]\nread = ${EMPTY}/a", "EMPTY is empty"},
    };

    setenv("EMPTY", "", 1);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        expect_refusal(load_text(faults[i][0]), faults[i][1]);
}

Test(load_text, other_encodings_are_named)
{
    put_bytes("marked", "\xff\xfe[\0d\0", 6);
    put_bytes("unmarked", "[\0d\0e\0", 6);
    put_bytes("binary", "[deny]\nread = a\0b\n", 18);

    expect_refusal(load_with("rules", "marked"), "UTF-16");
    expect_refusal(load_with("rules", "unmarked"), "UTF-16");
    expect_refusal(load_with("rules", "binary"), "binary:2: a NUL byte");
}

Test(load_text, sizes_have_limits)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *long_value = must_format("[deny]\nread = %070000d\n", 1);

    buffer_add_text(&text, "[deny]\n");
    for (int i = 0; i < 250000; i++)
        buffer_add_text(&text, "read=a\n");
    load_text(text.data);
    cr_expect_eq(last_ruleset()->rule_count, 250000);

    buffer_add_text(&text, "read=a\n");
    expect_refusal(load_text(text.data), "too many rules");
    expect_refusal(load_text(long_value), "r:2: the value is longer than 64 KiB");
    expect_refusal(load_with("rules", "/dev/zero"), "32 MiB");
}

Test(load_text, any_name_survives_being_escaped_into_a_file)
{
    for (int byte = 1; byte < 256; byte++) {
        const char name[] = {(char)byte, 'A', 'B', ' ', (char)byte, '\0'};
        AUTO_BUFFER struct buffer text = {0};
        AUTO_BUFFER struct buffer back = {0};
        struct error error;

        buffer_add_text(&text, "[deny]\nread = ");
        value_escape(&text, name);
        load_text(text.data);

        cr_assert_eq(last_ruleset()->rule_count, 1);
        cr_assert_eq(value_unescape(&back, last_ruleset()->rules[0].pattern, &error), 0);
        cr_expect_str_eq(back.data, name);
    }
}

Test(load_text, a_statement_prints_as_a_line_that_means_the_same)
{
    static const char *const lines[][2] = {
        {"READ.file.quiet = \"!a ; b,c\"", "read.quiet.file = !a \\; b\\,c"},
        {"read = ' a\" '", "read = \\ a\\\"\\ "},
        {"command = \"sh -c 'a ; b'\"", "command = sh -c 'a '\\;' b'"},
    };

    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        AUTO_FREE char *text = must_format("[deny]\n%s\n", lines[i][0]);
        AUTO_BUFFER struct buffer printed = {0};

        load_text(text);
        statement_format(&printed, &last_ruleset()->rules[0]);
        cr_expect_str_eq(printed.data, lines[i][1]);
    }
}
