/* For tests of loading: a fake HOME, with the workspace ~/project as the current directory. */
#include "tests/unit/load_fixture.h"

#include <fcntl.h>
#include <ftw.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/trust.h"

static char home[] = "/tmp/sysgate-load-XXXXXX";
static struct ruleset *loaded;
static struct buffer description;

void load_set_up(void)
{
    cr_assert(mkdtemp(home));
    clearenv();
    setenv("HOME", home, 1);
    cr_assert(chdir(home) == 0 && mkdir("project", 0700) == 0 && chdir("project") == 0);
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)file, (void)type, (void)walk;
    return remove(path);
}

void load_tear_down(void)
{
    ruleset_free(loaded);
    buffer_free(&description);
    nftw(home, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void put_bytes(const char *path, const char *bytes, size_t length)
{
    AUTO_FREE char *folder = must_copy_bytes(path, (size_t)(path_base_name(path) - path));

    cr_assert(!*folder || file_make_folders(folder, 0700) == 0);

    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    cr_assert(fd >= 0 && file_write_all(fd, bytes, length) == 0);
}

void put_file(const char *path, const char *text)
{
    put_bytes(path, text, strlen(text));
}

void trust_project(void)
{
    AUTO_TRUST_VERSION struct trust_version version = {0};
    struct ruleset *ruleset = NULL;
    struct error error;

    cr_assert_eq(ruleset_load_for_review(NULL, &ruleset, &version, &error), 0, "%s", error.text);

    AUTO_FREE char *path = workspace_rules_path(ruleset->workspace);
    cr_assert_eq(trust_grant(path, &version, &error), 0);
    ruleset_free(ruleset);
}

static void describe(const struct statement *rule)
{
    const struct source *source = &loaded->sources[rule->source];

    if (!source->built_in)
        buffer_format(&description, "%s:%u %s %s %s%s\n", source->name, rule->line,
                      verdict_name(rule->verdict), kind_name(rule->kind),
                      rule->exception ? "except " : "", rule->pattern);
}

const char *load_flags(const char *const *flags)
{
    struct rule_flag pairs[16];
    struct rule_request request = {.flags = pairs, .quiet = true};
    struct error error;

    for (; *flags; flags += 2) {
        if (text_equal(flags[0], "workspace"))
            request.workspace = flags[1];
        else
            pairs[request.flag_count++] = (struct rule_flag){flags[0], flags[1]};
    }
    ruleset_free(take_pointer(&loaded));
    buffer_truncate(&description, 0);
    if (ruleset_load(&request, &loaded, &error) < 0)
        buffer_format(&description, "error: %s", error.text);
    for (size_t i = 0; loaded && i < loaded->rule_count; i++)
        describe(&loaded->rules[i]);
    return buffer_text(&description);
}

const char *load_text(const char *text)
{
    put_file("r", text);
    return load_with("base", "none", "rules", "r");
}

const struct ruleset *last_ruleset(void)
{
    cr_assert(loaded, "%s", buffer_text(&description));
    return loaded;
}

void check_rules(const char *actual, const char *wanted, bool refusal, int line)
{
    bool met = refusal ? text_after(actual, "error: ") && strstr(actual, wanted)
                       : text_equal(actual, wanted);

    cr_expect(met, "line %d: wanted\n%.500s\nbut got\n%.500s", line, wanted, actual);
}
