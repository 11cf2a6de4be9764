/* What a notice tells a user to type must work: remedies go back through the real loader. */
#include <wordexp.h>

#include "rules/load.h"
#include "tests/unit/match_fixture.h"

static struct rule_flag flags[8];
static size_t flag_count;
static struct ruleset *loaded;
static char folder[] = "/tmp/sysgate-remedies-XXXXXX";

static void set_up(void)
{
    cr_assert(mkdtemp(folder));
    clearenv();
    setenv("HOME", "/h", 1);
}

static void unload(void)
{
    fixture_clear();
    if (loaded)
        ruleset_free(take_pointer(&loaded));
    while (flag_count) {
        free((char *)flags[--flag_count].name);
        free((char *)flags[flag_count].value);
    }
}

static void tear_down(void)
{
    unload();
    rmdir(folder);
}

TestSuite(match_remedies, .init = set_up, .fini = tear_down);

/* Adds flags, as a shell would split them, to those given so far. */
static void pass(const char *typed)
{
    struct rule_request request = {.workspace = folder, .flags = flags, .quiet = true};
    wordexp_t words;

    cr_assert_eq(wordexp(typed, &words, WRDE_NOCMD), 0, "%s", typed);
    for (size_t i = 0; i + 1 < words.we_wordc; i += 2)
        flags[flag_count++] =
            (struct rule_flag){must_copy(words.we_wordv[i] + 2), must_copy(words.we_wordv[i + 1])};
    wordfree(&words);

    fixture_clear();
    if (loaded)
        ruleset_free(take_pointer(&loaded));
    request.flag_count = flag_count;
    if (ruleset_load(&request, &loaded, &fixture.error) < 0 ||
        policy_compile(loaded, &fixture.policy, &fixture.error) < 0)
        cr_assert_fail("%s: %s", typed, fixture.error.text);
}

static void follow_remedy(struct ruling ruling, enum kind kind, const struct buffer *pattern)
{
    AUTO_BUFFER struct buffer remedy = {0};

    cr_assert_neq(ruling.verdict, ALLOW, "%s", pattern->data);
    policy_remedy(fixture.policy, &ruling, kind, pattern->data, &remedy);
    pass(remedy.data);
}

static void expect_path_remedied(enum kind kind, const char *name)
{
    AUTO_FREE char *path =
        name[0] == '/' ? must_copy(name) : must_format("%s/%s", loaded->workspace, name);
    AUTO_BUFFER struct buffer pattern = {0};

    policy_path_pattern(fixture.policy, path, &pattern);
    follow_remedy(path_ruling(kind, path), kind, &pattern);
    cr_assert_eq(on_path(kind, path), ALLOW, "%s", pattern.data);
}

static void random_name(char *name, size_t size)
{
    static const char awkward[] = " \t\n\\*?[]{},~!$\"';#=@-.ax";
    size_t length = 1 + random_below(size - 1);

    for (size_t i = 0; i < length; i++) {
        name[i] = random_below(3) ? awkward[random_below(sizeof(awkward) - 1)]
                                  : (char)(1 + random_below(255));
        if (name[i] == '/')
            name[i] = '_';
    }
    name[length] = '\0';
    if (!name[strspn(name, ".")])
        name[0] = '_';
}

Test(match_remedies, the_remedy_for_a_path_permits_it)
{
    static const struct {
        const char *flags;
        enum kind kind;
        const char *path;
    } cases[] = {
        {"", KIND_READ, "/srv/.env"},
        {"", KIND_WRITE, "/srv/[id]/.env"},
        {"", KIND_READ, "/h/.ssh/id_ed25519"},
        {"", KIND_WRITE, "/h/.bashrc"},
        {"", KIND_EXEC, "/srv/tool"},
        {"--deny read=a", KIND_WRITE, "a/b"},
        {"--deny read=/srv", KIND_READ, "/srv/a"},
        {"--deny write=.env", KIND_WRITE, ".env"},
        {"--ask delete=src", KIND_DELETE, "src/a"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unload();
        pass(cases[i].flags);
        expect_path_remedied(cases[i].kind, cases[i].path);
    }
}

Test(match_remedies, any_bytes_survive_as_a_path_and_as_a_command)
{
    random_seed(1);
    for (int round = 0; round < 1000; round++) {
        AUTO_BUFFER struct buffer pattern = {0};
        char words[2][8];
        char *argv[] = {words[0], round % 10 ? words[1] : "", NULL};

        random_name(words[0], sizeof(words[0]));
        random_name(words[1], sizeof(words[1]));
        unload();
        pass("--base none --default command=deny");

        expect_path_remedied(KIND_READ, words[0]);
        cr_assert(path_ruling(KIND_READ, loaded->workspace).by_default);

        policy_command_pattern(argv, &pattern);
        follow_remedy(policy_judge_command(fixture.policy, argv[0], argv[0], argv), KIND_COMMAND,
                      &pattern);
        cr_assert_eq(policy_judge_command(fixture.policy, argv[0], argv[0], argv).verdict, ALLOW,
                     "%s", pattern.data);
    }
}

Test(match_remedies, the_remedy_for_an_endpoint_permits_it)
{
    static const char *const cases[] = {
        "a.test=192.0.2.1", "a.test=",       "*=",  "a.test=169.254.1.1",
        "fe80::1",          "/run/nscd/[a]", "@a*",
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUFFER struct buffer pattern = {0};
        struct endpoint endpoint = endpoint_from(cases[i], 80);
        struct endpoint other = {.type = ENDPOINT_NAME, .name = "other.test", .port = 80};

        unload();
        pass("");
        struct ruling ruling =
            policy_judge_endpoint(fixture.policy, KIND_CONNECT, &endpoint, false);
        policy_endpoint_pattern(fixture.policy, &ruling, &endpoint, &pattern);
        follow_remedy(ruling, KIND_CONNECT, &pattern);

        cr_expect_eq(policy_judge_endpoint(fixture.policy, KIND_CONNECT, &endpoint, false).verdict,
                     ALLOW, "%s", pattern.data);
        cr_expect(policy_judge_endpoint(fixture.policy, KIND_CONNECT, &other, false).by_default);
    }
}

Test(match_remedies, the_remedy_for_a_symlink_permits_it)
{
    AUTO_BUFFER struct buffer pattern = {0};

    pass("--allow write=ci --deny write=ci/jobs/deploy");
    AUTO_FREE char *path = must_format("%s/ci", loaded->workspace);
    policy_path_pattern(fixture.policy, path, &pattern);
    follow_remedy(policy_judge_symlink(fixture.policy, path), KIND_WRITE, &pattern);

    cr_expect_eq(policy_judge_symlink(fixture.policy, path).verdict, ALLOW);
}

Test(match_remedies, a_deny_in_a_file_takes_a_line_in_that_file)
{
    AUTO_BUFFER struct buffer remedy = {0};

    RULES("team: deny read a");
    struct ruling ruling = path_ruling(KIND_WRITE, "/w/a/b");
    policy_remedy(fixture.policy, &ruling, KIND_WRITE, "a/b", &remedy);

    cr_expect_str_eq(remedy.data,
                     "add \"read = !a/b\" under [deny] in team, and pass --allow write=a/b");
}
