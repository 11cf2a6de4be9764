/* Random rules and paths, judged by the matcher and by a naive one that follows the manual. */
#include <fnmatch.h>

#include "tests/unit/match_fixture.h"

MATCH_SUITE(match_properties);

enum {
    ROUNDS = 1500,
    RULE_COUNT = 10,
    PATHS_PER_ROUND = 60,
    MOST_PARTS = 16,
};

static const char *const NAMES[] = {"w", "h", "a", "b", "ab", "ba", ".a", "abab"};
static const char *const PARTS[] = {"a",   "a",    "b",     "ab",    "w",    "h",
                                    "*",   "**",   "**",    "?",     "a*",   "*b",
                                    "*a*", "[ab]", "[!a]*", "{a,b}", "?ba?", "*ba*"};
static const enum kind KINDS[] = {KIND_READ, KIND_WRITE, KIND_EXEC, KIND_DELETE};

struct parts {
    char text[128];
    const char *items[MOST_PARTS];
    size_t count;
};

static void split(struct parts *parts, const char *start, const char *rest)
{
    char *state;

    snprintf(parts->text, sizeof(parts->text), "%s/%s", start, rest);
    parts->count = 0;
    for (char *at = strtok_r(parts->text, "/", &state); at; at = strtok_r(NULL, "/", &state))
        parts->items[parts->count++] = at;
}

static bool spells(const char *const *pattern, size_t length, const char *const *path, size_t depth)
{
    if (length == 0)
        return depth == 0;
    if (text_equal(pattern[0], "**"))
        return spells(pattern + 1, length - 1, path, depth) ||
               (depth && spells(pattern, length, path + 1, depth - 1));
    return depth &&
           fnmatch(text_equal(pattern[0], "{a,b}") ? "[ab]" : pattern[0], path[0], 0) == 0 &&
           spells(pattern + 1, length - 1, path + 1, depth - 1);
}

static void split_pattern(struct parts *parts, const char *text)
{
    bool absolute = text[0] == '/' || text_after(text, "**/");

    split(parts,
          text[0] == '~' ? fixture.home
          : absolute     ? ""
                         : fixture.workspace,
          text + (text[0] == '~'));
}

/* Whether the rule names the subject, or a folder above it, within the first `most` components. */
static bool covers(const struct statement *rule, const struct path_subject *subject, size_t most)
{
    struct parts pattern;
    struct parts path;

    split_pattern(&pattern, rule->pattern);
    split(&path, "", subject->path);
    if (rule->marks & MARK_REMOVABLE && subject->removal)
        return false;

    bool in_home = path.count && text_equal(path.items[0], "h");
    for (size_t depth = 0; depth <= path.count && depth <= most; depth++) {
        bool directory = depth < path.count || subject->directory;
        bool wanted = directory ? !(rule->marks & MARK_FILE)
                                : rule->pattern[strlen(rule->pattern) - 1] != '/';

        if (wanted && spells(pattern.items, pattern.count, path.items, depth))
            return !(rule->marks & MARK_TEMP && in_home && depth == 0);
    }
    return false;
}

static bool is_built_in(const struct statement *rule)
{
    return fixture.ruleset.sources[rule->source].built_in;
}

static bool applies(const struct statement *rule, enum kind kind,
                    const struct path_subject *subject)
{
    enum kind weaker = rule->verdict == ALLOW ? kind : rule->kind;
    enum kind stronger = rule->verdict == ALLOW ? rule->kind : kind;
    bool implied = weaker == KIND_READ && (stronger == KIND_WRITE || stronger == KIND_EXEC);

    if (rule->exception || (rule->kind != kind && !implied) || !covers(rule, subject, SIZE_MAX))
        return false;
    for (size_t i = 0; i < fixture.ruleset.rule_count; i++) {
        const struct statement *other = &fixture.ruleset.rules[i];

        if (other->exception && other->kind == rule->kind && other->verdict == rule->verdict &&
            (other->source == rule->source || (!is_built_in(other) && is_built_in(rule))) &&
            covers(other, subject, SIZE_MAX))
            return false;
    }
    return true;
}

static bool is_lifted(const struct statement *rule, enum kind kind,
                      const struct path_subject *subject)
{
    for (size_t i = 0; i < fixture.ruleset.rule_count; i++) {
        const struct statement *allow = &fixture.ruleset.rules[i];
        struct parts named;

        split_pattern(&named, allow->pattern);
        if (is_built_in(rule) && !is_built_in(allow) && allow->verdict == ALLOW &&
            !strpbrk(allow->pattern, "*?[{") && applies(allow, kind, subject) &&
            covers(rule, subject, named.count))
            return true;
    }
    return false;
}

static enum verdict naive_verdict(enum kind kind, const struct path_subject *subject)
{
    enum verdict verdict = ALLOW;
    bool matched = subject->alias;

    for (size_t i = 0; i < fixture.ruleset.rule_count; i++) {
        const struct statement *rule = &fixture.ruleset.rules[i];

        if (!applies(rule, kind, subject) ||
            (rule->verdict != ALLOW && is_lifted(rule, kind, subject)))
            continue;
        matched = true;
        verdict = rule->verdict > verdict ? rule->verdict : verdict;
    }
    return matched ? verdict : fixture.ruleset.defaults[kind].verdict;
}

static void add_random_rule(struct buffer *line)
{
    static const char *const sources[] = {"user", "user", "team", "@", "@", "@more"};
    static const char *const marks[] = {"", "", ".file", ".removable"};
    static const char *const starts[] = {"", "", "/", "~/", "**/"};
    const char *source = RANDOM_OF(sources);
    enum verdict verdict = (enum verdict)random_below(3);
    const char *mark = source[0] == '@' ? RANDOM_OF(marks) : "";

    buffer_format(line, "%s: %s ", source, verdict_name(verdict));
    buffer_add_text(line, kind_name(KINDS[random_below(1 + random_below(4))]));
    if (source[0] == '@' && verdict == ALLOW && !random_below(4)) {
        buffer_add_text(line, ".temp /");
        return;
    }
    buffer_format(line, "%s %s", mark, random_below(5) ? "" : "!");
    buffer_add_text(line, RANDOM_OF(starts));
    for (size_t left = 1 + random_below(3); left > 0; left--) {
        buffer_add_text(line, RANDOM_OF(PARTS));
        if (left > 1 || !random_below(6))
            buffer_add_byte(line, '/');
    }
}

static const char *lines[RULE_COUNT + 2];

static void compile_random_rules(unsigned seed)
{
    static const char *const defaults[] = {"default deny read", "default allow read",
                                           "default ask write"};
    static struct buffer texts[RULE_COUNT];

    random_seed(seed);
    for (size_t i = 0; i < RULE_COUNT; i++) {
        buffer_truncate(&texts[i], 0);
        add_random_rule(&texts[i]);
        lines[i] = texts[i].data;
    }
    lines[RULE_COUNT] = RANDOM_OF(defaults);
    fixture_compile(lines);
}

static void random_path(char path[64], size_t most)
{
    path = stpcpy(stpcpy(path, "/"), NAMES[random_below(3)]);
    for (size_t left = random_below(most); left > 0; left--)
        path = stpcpy(stpcpy(path, "/"), RANDOM_OF(NAMES));
}

static struct path_subject random_subject(const char *path)
{
    size_t bits = random_below(32);

    return (struct path_subject){path, bits & 1, (bits & 6) == 0, .alias = (bits & 24) == 0};
}

Test(match_properties, verdicts_agree_with_the_naive_matcher)
{
    size_t seen[3] = {0};

    for (unsigned seed = 0; seed < ROUNDS; seed++) {
        compile_random_rules(seed);
        for (int i = 0; i < PATHS_PER_ROUND; i++) {
            char path[64];

            random_path(path, 5);
            struct path_subject subject = random_subject(path);
            enum kind kind = RANDOM_OF(KINDS);
            struct ruling ruling = policy_judge_path(fixture.policy, kind, &subject);

            if (ruling.verdict != naive_verdict(kind, &subject))
                cr_assert_fail("seed %u: %s %s by %s", seed, kind_name(kind), path, ruling.rule);
            seen[ruling.verdict] += !ruling.by_default;
        }
    }
    cr_expect(seen[ALLOW] > ROUNDS && seen[ASK] > ROUNDS && seen[DENY] > ROUNDS);
}

static void describe(struct buffer *out, struct ruling ruling)
{
    const struct statement *rule = ruling.statement;

    buffer_format(out, "%d %d %d %zu %s\n", ruling.verdict, ruling.kind, ruling.needs_allow,
                  rule->source, rule->pattern ? rule->pattern : "");
}

static void describe_rulings(struct buffer *out, unsigned seed)
{
    random_seed(seed);
    for (int i = 0; i < PATHS_PER_ROUND; i++) {
        char path[64];

        random_path(path, 5);
        struct path_subject subject = random_subject(path);
        describe(out, policy_judge_path(fixture.policy, RANDOM_OF(KINDS), &subject));
        describe(out, policy_judge_symlink(fixture.policy, path));
    }
}

Test(match_properties, order_changes_neither_the_verdict_nor_the_rule_shown)
{
    for (unsigned seed = 0; seed < ROUNDS; seed++) {
        AUTO_BUFFER struct buffer before = {0};
        AUTO_BUFFER struct buffer after = {0};

        compile_random_rules(seed);
        describe_rulings(&before, seed);
        for (size_t i = RULE_COUNT; i > 0; i--) {
            size_t other = random_below(i + 1);
            const char *line = lines[i];

            lines[i] = lines[other];
            lines[other] = line;
        }
        fixture_compile(lines);
        describe_rulings(&after, seed);

        if (!text_equal(before.data, after.data))
            cr_assert_fail("seed %u", seed);
    }
}

static bool treated_alike(const char *from, const char *to, const char *rest)
{
    AUTO_FREE char *source = must_format("%s%s", from, rest);
    AUTO_FREE char *target = must_format("%s%s", to, rest);
    struct path_subject before = random_subject(source);
    struct path_subject after = before;
    enum kind kind = RANDOM_OF(KINDS);

    after.path = target;
    return naive_verdict(kind, &before) == naive_verdict(kind, &after) &&
           policy_judge_symlink(fixture.policy, source).verdict ==
               policy_judge_symlink(fixture.policy, target).verdict;
}

Test(match_properties, folders_called_the_same_beneath_are)
{
    size_t same = 0;

    for (unsigned seed = 0; seed < ROUNDS; seed++) {
        compile_random_rules(seed);
        for (int i = 0; i < 10; i++) {
            char from[64], to[64], rest[64];

            random_path(from, 4);
            random_path(to, 4);
            if (text_equal(from, to) || !policy_same_beneath(fixture.policy, from, to))
                continue;
            same++;
            for (int tries = 0; tries < 20; tries++) {
                random_path(rest, 3);
                if (!treated_alike(from, to, rest))
                    cr_assert_fail("seed %u: %s from %s to %s", seed, rest, from, to);
            }
        }
    }
    cr_expect_gt(same, ROUNDS / 2);
}
