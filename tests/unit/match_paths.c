/* What path patterns match, and how the rules that match combine. */
#include "tests/unit/match_fixture.h"

MATCH_SUITE(match_paths);

Test(match_paths, each_piece_of_syntax_matches_what_it_should)
{
    static const struct {
        const char *pattern, *matched, *missed;
    } cases[] = {
        {"src", "/w/src/a/b", "/w/srcs"},
        {".", "/w", "/wx"},
        {"/", "/anything", NULL},
        {"~", "/h/x", "/w"},
        {"~/a b", "/h/a b", "/h/a"},
        {"\\~/a", "/w/~/a", "/h/a"},
        {"./a//./b/../c", "/w/a/c", "/w/a/b"},
        {"../../../x", "/x", "/w/x"},
        {"*/a/../b", "/w/x/b", "/w/x/a"},
        {"*.pem", "/w/.pem", "/w/a/b.pem"},
        {"a*b*c", "/w/abbcbc", "/w/abcb"},
        {"*secret*", "/w/my-secret-secret.txt", "/w/secre"},
        {"*.a-long-ending", "/w/x.a-long-ending", "/w/x.b-long-ending"},
        {"?", "/w/é", "/w/ab"},
        {"??", "/w/\xff\xc3", "/w/é"},
        {"[α-ω]x", "/w/λx", "/w/ax"},
        {"[!a-c]", "/w/é", "/w/b"},
        {"[^a]", "/w/b", "/w/a"},
        {"[]a-]", "/w/]", "/w/b"},
        {"[a\\-c]", "/w/-", "/w/b"},
        {"[{,]", "/w/,", "/w/a"},
        {"{a,b{c,*d}}/x", "/w/bzd/x", "/w/b/x"},
        {".env{,.local}", "/w/.env", "/w/.env."},
        {"{a\\,b,c}", "/w/a,b", "/w/a"},
        {"{{name}}", "/w/{{name}}", "/w/name"},
        {"{*,a}*/x", "/w/q/x", "/w/q/r/x"},
        {"**/x", "/x", "/xy"},
        {"**", "/w/x", "/x"},
        {"a/**/b", "/w/a/b", "/w/b"},
        {"a/**/**/b", "/w/a/1/2/3/b/c", "/w/a/1"},
        {"a/**", "/w/a", "/w"},
        {"app/\\[id\\]", "/w/app/[id]", "/w/app/i"},
        {"\\x2a\\xc3\\xa9", "/w/*é", "/w/aé"},
        {"\\*\\*/a", "/w/**/a", "/w/a"},
        {"a\\\\*", "/w/a\\b", "/w/a*"},
        {"build/", "/w/build/", "/w/build"},
        {"**/build/", "/build/build", "/w/build"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *rule = must_format("allow read %s", cases[i].pattern);

        RULES(rule);
        cr_expect_eq(on_path(KIND_READ, cases[i].matched), ALLOW, "%s", rule);
        cr_expect(!cases[i].missed || on_path(KIND_READ, cases[i].missed) == DENY, "%s", rule);
    }
}

Test(match_paths, a_malformed_pattern_is_refused_with_its_place_and_cause)
{
    static const char *const cases[][2] = {
        {"deny read a[b", "never closed"},
        {"deny read [a/b]", "never closed"},
        {"deny read [z-a]", "backwards"},
        {"deny read [[:digit:]]", "[0-9]"},
        {"deny read {a,b", "not closed"},
        {"deny read {a/b,c}", "within its name"},
        {"deny read x/{a,}", "leaves no name"},
        {"deny read x/{a,..}", "leaves no name"},
        {"deny read {{{{{{{{{{{{{{{{{a,b}}}}}}}}}}}}}}}}}", "nest"},
        {"deny read {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}", "1024"},
        {"deny read {a,b,c,d}/{a,b,c,d}/{a,b,c,d}/{a,b,c,d}/{a,b,c,d}/{a,b}", "1024"},
        {"deny read **.pem", "**/*.pem"},
        {"deny read {**,a}", "stand alone"},
        {"deny read ~root/.ssh", "own home"},
        {"deny read */../a", "cannot follow"},
        {"deny read a\\", "backslash"},
        {"deny read a\\x4", "two hexadecimal"},
        {"deny read a\\x00", "\\x00"},
        {"deny read ", "empty"},
        {"deny command git 'push", "quote"},
        {"deny command /bin/rm -r", "write \"rm\""},
        {"deny command ", "empty"},
        {"deny connect https://example.com/a", "write example.com:443"},
        {"deny connect example.com/a", "no path"},
        {"deny connect example.com:https", "not a port"},
        {"deny connect example.com:65536", "not a port"},
        {"deny connect example.com:", "not a port"},
        {"deny connect example.com:9-1", ":1-9"},
        {"deny connect api*.example.com", "*.example.com"},
        {"deny connect .example.com", "*.example.com"},
        {"deny connect bücher.example", "xn--"},
        {"deny connect a.example b.example", "one host"},
        {"deny connect 10.0.0.*", "10.0.0.0/8"},
        {"deny connect 10.0.0.0/33", "0 to 32"},
        {"deny connect [::1", "never closed"},
        {"deny connect [::1]80", "only a port"},
        {"deny connect unix:a[", "never closed"},
        {"deny listen 8080", "localhost:8080"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_lt(fixture_try(LIST("allow read .", cases[i][0])), 0, "%s", cases[i][0]);
        cr_expect(text_after(fixture.error.text, "user:2: ") &&
                      strstr(fixture.error.text, cases[i][1]),
                  "%s", fixture.error.text);
    }
}

Test(match_paths, the_root_is_a_directory_whatever_the_caller_says)
{
    struct path_subject root = {.path = "/"};

    RULES("default allow read", "deny read /");

    cr_expect_eq(policy_judge_path(fixture.policy, KIND_READ, &root).verdict, DENY);
}

Test(match_paths, a_tilde_needs_a_home)
{
    fixture.home = NULL;
    cr_expect_lt(fixture_try(LIST("deny read ~/.ssh")), 0);
    cr_expect(strstr(fixture.error.text, "HOME"));
}

Test(match_paths, the_workspace_and_home_are_taken_literally)
{
    fixture.workspace = "/w/[a]*{b,c}\\";
    fixture.home = "/h/?//";
    RULES("allow read *.c", "allow read ~/x");

    cr_expect_eq(on_path(KIND_READ, "/w/[a]*{b,c}\\/m.c"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/w/ab/m.c"), DENY);
    cr_expect_eq(on_path(KIND_READ, "/h/?/x"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/h/a/x"), DENY);
}

Test(match_paths, the_strictest_rule_wins_however_specific_the_others)
{
    RULES("allow read a/b/c", "ask read a", "deny read a/b", "allow read .");

    cr_expect_eq(on_path(KIND_READ, "/w/a/b/c"), DENY);
    cr_expect_eq(on_path(KIND_READ, "/w/a/x"), ASK);
    cr_expect_eq(on_path(KIND_READ, "/w/x"), ALLOW);
    cr_expect(path_ruling(KIND_READ, "/x").by_default);
}

Test(match_paths, the_line_shown_is_the_users_and_the_most_specific)
{
    RULES("@: deny read a/b/c", "deny read a", "deny read a/*", "deny read a/b");

    cr_expect_str_eq(path_ruling(KIND_READ, "/w/a/b/c").rule, "user:4");
    cr_expect_str_eq(path_ruling(KIND_READ, "/w/a/x").rule, "user:3");
}

Test(match_paths, one_kind_implies_another_but_a_default_does_not)
{
    RULES("allow write w", "allow exec x", "deny read */secret", "ask read */maybe",
          "deny write w/fixed");
    cr_expect_eq(on_path(KIND_READ, "/w/w/fixed"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/w/x/a"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/w/w/a"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/w/x/a"), DENY);
    cr_expect_eq(on_path(KIND_EXEC, "/w/x/maybe"), ASK);
    cr_expect_eq(path_ruling(KIND_WRITE, "/w/w/secret").kind, KIND_READ);
    cr_expect_eq(on_path(KIND_DELETE, "/w/w/secret"), ALLOW);

    RULES("default allow write");
    cr_expect_eq(on_path(KIND_WRITE, "/a"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/a"), DENY);
}

Test(match_paths, an_exception_reaches_its_own_file_and_a_users_the_built_in_profiles)
{
    RULES("allow read .", "deny read own", "team: deny read theirs", "@: deny read built",
          "deny read !*/user", "@more: deny read !*/more", "ask read !*/section",
          "deny write !*/kind");

    cr_expect_eq(on_path(KIND_READ, "/w/own/user"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/w/built/user"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/w/theirs/user"), DENY);
    cr_expect_eq(on_path(KIND_READ, "/w/own/more"), DENY);
    cr_expect_eq(on_path(KIND_READ, "/w/built/more"), DENY);
    cr_expect_eq(on_path(KIND_READ, "/w/own/section"), DENY);
    cr_expect_eq(on_path(KIND_WRITE, "/w/own/kind"), DENY);
}

Test(match_paths, naming_a_thing_outright_lifts_a_built_in_rule_for_that_kind)
{
    RULES("@: allow write .", "@: deny read.file **/.env", "@: deny read ~/.ssh", "allow read .env",
          "allow write a/.env", "allow read ~/.ssh/id_ed25519");

    cr_expect_eq(on_path(KIND_READ, "/w/.env"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/w/.env"), DENY);
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/.env"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/w/a/.env"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/h/.ssh/id_ed25519"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/h/.ssh/id_rsa"), DENY);
    cr_expect_eq(on_path(KIND_READ, "/w/.env/inner/.env"), DENY);
}

Test(match_paths, nothing_else_lifts)
{
    static const char *const attempts[] = {
        "allow read ~",
        "allow read ~/.ssh/*",
        "allow read ~/.ssh/**",
        "allow read ~/.ssh/{id,x}",
        "@more: allow read ~/.ssh/id",
        "allow delete ~/.ssh/id",
    };

    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        RULES("@: deny read ~/.ssh", attempts[i]);
        cr_expect_eq(on_path(KIND_READ, "/h/.ssh/id"), DENY, "%s", attempts[i]);
    }
    RULES("deny read ~/.ssh", "flags: allow read ~/.ssh/id");
    cr_expect_eq(on_path(KIND_READ, "/h/.ssh/id"), DENY);
}

Test(match_paths, marks_narrow_a_built_in_rule)
{
    RULES("@: allow write .", "@: deny read.file **/.env", "@: deny write.removable hooks",
          "@: deny read.quiet .netrc");
    struct path_subject removal = {.path = "/w/hooks/a", .removal = true};

    cr_expect_eq(on_path(KIND_READ, "/w/.env"), DENY);
    cr_expect_eq(on_path(KIND_READ, "/w/.env/"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, "/w/.env/bin/python"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/w/hooks/a"), DENY);
    cr_expect_eq(policy_judge_path(fixture.policy, KIND_WRITE, &removal).verdict, ALLOW);
    cr_expect(path_ruling(KIND_READ, "/w/.netrc").quiet);
    cr_expect_not(path_ruling(KIND_WRITE, "/w/.netrc").quiet);
}

Test(match_paths, a_temp_folder_stops_at_a_home_beneath_it)
{
    fixture.home = "/t/home";
    fixture.workspace = "/t/home/w";
    RULES("@: allow write.temp /t", "@: allow write.temp ~/tmp", "@: allow write .");

    cr_expect_eq(on_path(KIND_WRITE, "/t/other"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/t/home/"), DENY);
    cr_expect_eq(on_path(KIND_READ, "/t/home/notes"), DENY);
    cr_expect_eq(on_path(KIND_WRITE, "/t/home/tmp/a"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/t/home/w/a"), ALLOW);
    cr_expect_not(policy_same_beneath(fixture.policy, "/t/home", "/t/other"));
}

Test(match_paths, an_alias_meets_only_denies_and_asks)
{
    RULES("allow read open", "deny read shut", "@: deny read lifted", "allow read lifted");
    struct path_subject alias = {.alias = true};

    for (const char *const *path = LIST("/w/open", "/w/lifted", "/elsewhere"); *path; path++) {
        alias.path = *path;
        struct ruling ruling = policy_judge_path(fixture.policy, KIND_READ, &alias);
        cr_expect(ruling.verdict == ALLOW && ruling.by_default, "%s", *path);
    }
    alias.path = "/w/shut";
    cr_expect_eq(policy_judge_path(fixture.policy, KIND_READ, &alias).verdict, DENY);
}

Test(match_paths, only_a_move_that_changes_nothing_needs_no_look_inside)
{
    RULES("@: allow write .", "@: deny write **/.git/hooks/*", "@: deny read.file **/.env",
          "deny read certs/*.pem");

    cr_expect(policy_same_beneath(fixture.policy, "/w/a", "/w/b/c/d"));
    cr_expect(policy_same_beneath(fixture.policy, "/w/a/.git", "/w/b/.git"));
    cr_expect_not(policy_same_beneath(fixture.policy, "/w/.git", "/w/x"));
    cr_expect_not(policy_same_beneath(fixture.policy, "/w/x", "/w/.git"));
    cr_expect_not(policy_same_beneath(fixture.policy, "/w/x", "/w/.git/hooks"));
    cr_expect_not(policy_same_beneath(fixture.policy, "/w/certs", "/w/x"));
    cr_expect_not(policy_same_beneath(fixture.policy, "/w/x", "/x"));
}

Test(match_paths, no_symlink_may_stand_on_the_way_to_a_guarded_place)
{
    RULES("@: deny write **/.git/hooks/*", "ask read keys/*/id", "deny write out/",
          "deny exec bin/x", "deny write !vendor");
    static const struct {
        const char *path;
        enum verdict verdict;
    } cases[] = {
        {"/w/.git", DENY}, {"/w/a/.git/hooks", DENY}, {"/w/out", DENY},  {"/w/keys/a", ASK},
        {"/w/a", ALLOW},   {"/w/.git/refs", ALLOW},   {"/w/bin", ALLOW}, {"/w/vendor/.git", ALLOW},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(policy_judge_symlink(fixture.policy, cases[i].path).verdict, cases[i].verdict,
                     "%s", cases[i].path);
}

Test(match_paths, hostile_paths_are_judged_without_blowing_up)
{
    AUTO_BUFFER struct buffer deep = {0};
    AUTO_BUFFER struct buffer wide = {0};

    RULES("allow read /", "deny read **/a/**/a/**/a/**/a/**/a/**/b",
          "deny read **/*a*a*a*a*a*a*[b]");
    buffer_add_byte(&wide, '/');
    for (int i = 0; i < 16000; i++) {
        buffer_add_text(&deep, "/a");
        buffer_add_text(&wide, "aa");
    }
    cr_expect_eq(on_path(KIND_READ, deep.data), ALLOW);
    cr_expect_eq(on_path(KIND_READ, wide.data), ALLOW);

    buffer_add_text(&deep, "/b");
    buffer_add_text(&wide, "b");
    cr_expect_eq(on_path(KIND_READ, deep.data), DENY);
    cr_expect_eq(on_path(KIND_READ, wide.data), DENY);
}

/* Compiles `count` rules, each with its number between `before` and `after`. */
static void compile_numbered(size_t count, const char *before, const char *after)
{
    AUTO_FREE char **lines = must_allocate(count + 1, sizeof(*lines));

    for (size_t i = 0; i < count; i++)
        lines[i] = must_format("%s%zu%s", before, i, after);
    fixture_compile((const char *const *)lines);
    while (count)
        free(lines[--count]);
}

Test(match_paths, a_hundred_thousand_rules_all_hold)
{
    compile_numbered(100000, "allow read data/", "/*.csv");

    cr_expect_str_eq(path_ruling(KIND_READ, "/w/data/0/a.csv").rule, "user:1");
    cr_expect_str_eq(path_ruling(KIND_READ, "/w/data/99999/a.csv").rule, "user:100000");
    cr_expect_eq(on_path(KIND_READ, "/w/data/100000/a.csv"), DENY);
    cr_expect_str_empty(warnings_text());
}

Test(match_paths, repeated_rules_count_as_one)
{
    compile_numbered(2000, "allow read ", "/../a");

    cr_expect_eq(on_path(KIND_READ, "/w/a"), ALLOW);
}

Test(match_paths, a_path_that_too_many_rules_match_is_denied)
{
    AUTO_BUFFER struct buffer path = {0};

    compile_numbered(300, "allow read **/", "/**/x");
    for (int i = 0; i < 300; i++)
        buffer_format(&path, "/%d", i);
    buffer_add_text(&path, "/x");

    cr_expect_eq(on_path(KIND_READ, "/7/x"), ALLOW);
    cr_expect_eq(on_path(KIND_READ, path.data), DENY);
    cr_expect_str_eq(path_ruling(KIND_READ, path.data).rule, "too many rules match");
    cr_expect_eq(policy_judge_symlink(fixture.policy, path.data).verdict, DENY);
    cr_expect_not(policy_same_beneath(fixture.policy, path.data, path.data));
}

Test(match_paths, rules_that_cannot_take_effect_are_warned_of)
{
    static const char *const cases[][3] = {
        {"deny read a", "allow read a/*.c", "2: this rule never takes effect: user:1 says deny"},
        {"deny write a", "allow write a/b", "2: this rule never takes effect beyond reading"},
        {"@: deny read ~/.ssh", "allow read ~/.ssh/*", "with no wildcard"},
        {"deny read !a", "deny read a/b", "2: this rule never takes effect: an exception"},
        {"team: deny read a", "deny read !a/b", "2: this exception never takes effect"},
        {"deny read a", "deny read !b", "2: this exception never takes effect"},
        {"deny command git", "ask command git * push", "user:1 says deny"},
        {"deny connect *.a.test", "allow connect b.a.test:443", "user:1 says deny"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        RULES(cases[i][0], cases[i][1]);
        cr_expect(strstr(warnings_text(), cases[i][2]), "%s: %s", cases[i][1], warnings_text());
    }
}

Test(match_paths, rules_that_take_effect_somewhere_are_not_warned_of)
{
    RULES("deny read a", "deny read !a/open", "allow read a", "allow read *", "deny read b/?",
          "allow read b/*", "@: deny read **/.env", "allow read .env", "deny read !vendor",
          "allow connect a.test", "deny connect a.test:25", "allow listen localhost");

    cr_expect_str_empty(warnings_text());
}

static bool is_all_readable(const char *folder)
{
    return !policy_read_obstacle(fixture.policy, folder, true);
}

Test(match_paths, a_tree_is_readable_throughout_only_if_no_rule_could_match_in_it)
{
    RULES("allow read /a", "allow exec /b", "allow write /c", "allow read /d", "allow read /e",
          "deny read /a/x/*.key", "deny write /b/x", "ask read /[c]/x", "allow read !/d/x",
          "@: deny read /e/named", "allow read /e/named", "@: allow write.temp /",
          "allow read /f/*");

    cr_expect(!is_all_readable("/a") && !is_all_readable("/a/x") && is_all_readable("/a/y"));
    cr_expect(is_all_readable("/b"));
    cr_expect(!is_all_readable("/c") && !is_all_readable("/d") && !is_all_readable("/e"));
    cr_expect(is_all_readable("/e/named"));
    cr_expect(!is_all_readable("/") && !is_all_readable("/h"));

    RULES("allow read /a", "@: deny read.file **/.env");
    cr_expect_str_eq(policy_read_obstacle(fixture.policy, "/a/b", true), "default:2");
    cr_expect_null(policy_read_obstacle(fixture.policy, "/a/b", false));
}

Test(match_paths, a_verdict_owes_nothing_to_the_path_or_the_rules_before_it)
{
    RULES("allow write .", "deny write a/b/**/f", "deny write a/bc/g");
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/b/f"), DENY);
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/b/g"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/bc/g"), DENY);
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/bc/f"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/b"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/b/c/d/f"), DENY);

    RULES("allow write .", "deny write a/b/c/d/g");
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/b/c/d/f"), ALLOW);
    cr_expect_eq(on_path(KIND_WRITE, "/w/a/b/c/d/g"), DENY);
}
