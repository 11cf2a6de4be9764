/* One line of [secrets]. */
#include "rules/bindings.h"

#include <ctype.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/key.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"
#include "rules/masks.h"
#include "rules/request.h"

#define ARROW "->"
#define BLANKS " \t"
#define ENV_EXAMPLE "env = GITHUB_TOKEN -> api.github.com"

enum {
    SSH_PORT = 22
};

/* Quotes and variables are as in any value. Nothing here is a pattern, or can be an exception. */
static int parse_word(const struct loader *loader, const char *text, bool host, struct buffer *out)
{
    struct value value;
    int result = value_parse(text, &(struct value_options){.host = host}, &value, loader->error);
    if (result < 0)
        return result;

    AUTO_FREE char *pattern = value.pattern;
    if (value.exception)
        return error_set(loader->error, EINVAL, "a secret has no exceptions ('!')");
    return value_unescape(out, pattern, loader->error);
}

static int take_hosts(struct loader *loader, struct binding *binding, char *list)
{
    bool is_ssh = binding->kind == BINDING_SSH;

    for (char *rest, *word = strtok_r(list, BLANKS, &rest); word;
         word = strtok_r(NULL, BLANKS, &rest)) {
        AUTO_BUFFER struct buffer text = {0};
        struct bound_host host;

        if (strchr(word, ','))
            return error_set(loader->error, EINVAL, "put spaces between hosts, and no commas");
        if (is_ssh && (strpbrk(word, "/?@*") || text_equal(word, "commits")))
            return error_set(loader->error, EINVAL,
                             "write ssh = HOST[:PORT], or on a line of its own, ssh = commits");

        int result = parse_word(loader, word, true, &text)
                         ?: bound_host_parse(buffer_text(&text), is_ssh ? SSH_PORT : HTTPS_PORT,
                                             &host, loader->error)
                         ?: ruleset_bind_host(loader->ruleset, binding, &host, loader->error);
        if (result < 0)
            return result;
    }
    binding->written_count = binding->host_count;
    return binding->host_count ? 0
                               : error_set(loader->error, EINVAL, "no host is named, as in %s",
                                           is_ssh ? "ssh = github.com" : ENV_EXAMPLE);
}

/* The text is not quoted back: it may be the secret itself. */
static int take_variable(struct loader *loader, struct binding *binding, const char *name)
{
    size_t length = 0;

    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    if (!length || name[length] || isdigit((unsigned char)*name))
        return error_set(loader->error, EINVAL,
                         "expected the name of one variable, with no $ or value, as in %s",
                         ENV_EXAMPLE);
    binding->subject = must_copy(name);
    return 0;
}

static int take_file(struct loader *loader, struct binding *binding, const char *text)
{
    struct ruleset *set = loader->ruleset;
    AUTO_BUFFER struct buffer name = {0};
    int result = parse_word(loader, text, false, &name);
    if (result < 0)
        return result;

    const char *path = buffer_text(&name), *from_home = text_after(path, "~/");
    if (from_home && !set->home)
        return error_set(loader->error, EINVAL, "\"~\" needs HOME to be set");
    binding->subject = from_home      ? path_join(set->home, from_home)
                       : *path == '/' ? must_copy(path)
                                      : path_join(loader->folder ?: set->workspace, path);
    path_normalize(binding->subject);
    binding->format = mask_format_of_credentials(binding->subject, loader->error);
    if (!binding->format)
        return -EINVAL;
    ruleset_bind_file(set, binding, binding->subject, binding->format);
    return 0;
}

static int take_value(struct loader *loader, struct binding *binding)
{
    const char *value = binding->text;
    size_t length = strlen(value);
    bool is_quoted = length && strchr("\"'", *value) &&
                     strchr(value + 1, *value) == value + length - 1 && strstr(value, ARROW);
    AUTO_FREE char *text = is_quoted ? must_copy_bytes(value + 1, length - 2) : must_copy(value);
    char *arrow = strstr(text, ARROW);

    if (binding->kind == BINDING_SSH) {
        binding->commits = text_equal(text, "commits");
        return binding->commits ? 0 : take_hosts(loader, binding, text);
    }
    if (!arrow && binding->kind == BINDING_ENV)
        return error_set(loader->error, EINVAL, "expected NAME -> HOSTS, as in " ENV_EXAMPLE);
    if (arrow)
        *arrow = '\0';

    int result = binding->kind == BINDING_ENV ? take_variable(loader, binding, syntax_trim(text))
                                              : take_file(loader, binding, syntax_trim(text));
    return result < 0 || !arrow ? result : take_hosts(loader, binding, arrow + strlen(ARROW));
}

int loader_add_binding(const struct reading *reading, const struct ini_entry *entry)
{
    struct loader *loader = reading->loader;
    struct ruleset *set = loader->ruleset;
    const char *names[BINDING_KIND_COUNT];

    for (enum binding_kind kind = 0; kind < BINDING_KIND_COUNT; kind++)
        names[kind] = binding_kind_name(kind);

    int kind = key_choose("kind of secret", entry->key, names, BINDING_KIND_COUNT, loader->error);
    if (kind < 0)
        return kind;
    if (set->binding_count == MOST_BINDINGS)
        return error_set(loader->error, E2BIG, "too many secrets: the limit is %d", MOST_BINDINGS);

    set->bindings = array_grow(set->bindings, set->binding_count, sizeof *set->bindings);
    set->bindings[set->binding_count] = (struct binding){
        (enum binding_kind)kind, {reading->source, entry->line}, .text = must_copy(entry->value)};
    return take_value(loader, &set->bindings[set->binding_count++]);
}
