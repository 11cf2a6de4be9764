/* The options that well-known programs take before a subcommand. */
#include "rules/match/subcommand.h"

#include "base/array.h"
#include "base/text.h"
#include "rules/match/pattern.h"

/* An option that is not listed is read both ways, so a row need not be complete. */
static const struct program_options {
    const char *names;
    const char *alone;
    const char *with_value;
    const char *potent; /* takes a value, and can have another program run */
} programs[] = {
    {"git",
     "-P --no-pager --bare --no-replace-objects --no-lazy-fetch --no-optional-locks --no-advice "
     "--literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs -p --paginate",
     "-C --git-dir --work-tree --namespace --attr-source", "-c --config-env"},
    {"npm",
     "-g --global -s --silent -q --quiet --verbose --json --workspaces -ws --offline -y --yes",
     "-C --prefix -w --workspace --loglevel", "--registry --userconfig --script-shell"},
    {"pnpm", "-r --recursive -w --workspace-root -g --global -s --silent --parallel --stream",
     "-C --dir -F --filter --reporter --loglevel", ""},
    {"yarn", "-s --silent --verbose --json --offline --non-interactive", "--cwd", ""},
    {"cargo", "-q --quiet -v -vv --verbose --locked --frozen --offline", "-C --color",
     "-Z --config"},
    {"go", "", "-C", ""},
    {"pip pip3", "-q --quiet -v --verbose --isolated --no-input --no-cache-dir",
     "--log --cache-dir --timeout", "--python --proxy"},
    {"uv", "-q --quiet -v --verbose --offline -n --no-cache", "--directory --project --color", ""},
    {"docker podman", "-D --debug", "-l --log-level", "-H --host -c --context --config"},
    {"kubectl helm", "--debug", "-n --namespace", "--context --kube-context --kubeconfig"},
    {"gh", "", "-R --repo", ""},
    {"terraform tofu", "", "", ""},
    {"systemctl", "--user --system -q --quiet --no-pager --now", "", "-H --host"},
    {"apt apt-get", "-y --yes -q -qq --quiet", "", "-o -c"},
};

static bool lists(const char *words, const char *word, size_t length)
{
    for (size_t each; (each = strcspn(words, " ")); words += each + (words[each] == ' '))
        if (each == length && memcmp(words, word, length) == 0)
            return true;
    return false;
}

static const struct program_options *program_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(programs); i++)
        if (lists(programs[i].names, name, strlen(name)))
            return &programs[i];
    return NULL;
}

unsigned option_reading_of(const char *program, const char *word)
{
    /* As in "cargo +nightly publish". */
    if (word[0] == '+')
        return word[1] ? OPTION_ALONE : 0;
    if (word[0] != '-' || !word[1])
        return 0;

    const struct program_options *known = program_named(program);
    size_t length = strcspn(word, "=");
    unsigned valued = word[length] ? OPTION_ALONE : OPTION_WITH_VALUE;

    if (known && lists(known->alone, word, length))
        return OPTION_ALONE | OPTION_HARMLESS;
    if (known && lists(known->with_value, word, length))
        return valued | OPTION_HARMLESS;
    if (known && lists(known->potent, word, length))
        return valued;
    return text_equal(word, "--") ? OPTION_ALONE : OPTION_ALONE | valued;
}

char *const *arguments_after_options(const char *program, char *const *arguments)
{
    for (unsigned reading; *arguments; arguments++) {
        if (!((reading = option_reading_of(program, *arguments)) & OPTION_HARMLESS))
            break;
        arguments += reading & OPTION_WITH_VALUE && arguments[1];
    }
    return arguments;
}

char *subcommand_pattern(const char *whole)
{
    AUTO_PATTERN struct pattern pattern = {0};
    struct error ignored;
    struct form form;

    if (pattern_parse_command(&pattern, whole, &ignored) < 0 ||
        !pattern_next_form(&pattern, &form) || form.step_count <= 2 ||
        !program_named(form.steps[0].text))
        return NULL;

    AUTO_FREE char **words = must_allocate(form.step_count + 1, sizeof *words);
    for (size_t i = 0; i < form.step_count; i++)
        words[i] = (char *)form.steps[i].text;

    const char *word = *arguments_after_options(words[0], words + 1);
    if (!word || !*word || *word == '-' || word[strspn(word, "abcdefghijklmnopqrstuvwxyz-")])
        return NULL;
    return must_format("%s %s", words[0], word);
}
