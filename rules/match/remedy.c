/* Patterns that name a given subject, and the flag or line that would permit it. */
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/value.h"
#include "rules/match/decide.h"
#include "rules/match/subcommand.h"

static const char FLAGS_NAME[] = "flags";

/* A space at the end of a line is lost to editors, and to the eye, even after a backslash. */
static void add_literal(struct buffer *out, const char *literal)
{
    size_t length = strlen(literal);

    value_escape(out, literal);
    if (length && literal[length - 1] == ' ' && !out->overflowed) {
        buffer_truncate(out, out->length - 1);
        buffer_add_text(out, "x20");
    }
}

static void add_path(const struct policy *policy, const char *start, const char *path,
                     struct buffer *out)
{
    const char *inside = start ? path_beneath(path, start) : NULL;
    const char *in_home = policy->real_home ? path_beneath(path, policy->real_home) : NULL;

    if (inside) {
        /* At the start of a value, "@" means an abstract socket and a curly quote is a slip. */
        if (inside[0] == '@' || text_after(inside, "\xe2\x80"))
            buffer_add_text(out, "./");
        add_literal(out, inside[0] ? inside : ".");
    } else if (in_home) {
        buffer_add_text(out, in_home[0] ? "~/" : "~");
        add_literal(out, in_home);
    } else {
        add_literal(out, path);
    }
}

void policy_path_pattern(const struct policy *policy, const char *path, struct buffer *out)
{
    add_path(policy, policy->ruleset->workspace, path, out);
}

char *policy_pattern_from(const struct policy *policy, const char *start, enum kind kind,
                          const char *pattern)
{
    const struct ruleset *ruleset = policy->ruleset;
    const char *socket =
        kind == KIND_CONNECT || kind == KIND_LISTEN ? text_after(pattern, "unix:") : NULL;
    const char *path = kind_takes_path(kind) ? pattern : socket && *socket != '@' ? socket : NULL;
    AUTO_PATTERN struct pattern parsed = {0};
    struct buffer out = {0};
    struct error ignored;
    struct form form;

    if (!path || (start && text_equal(start, ruleset->workspace)) ||
        pattern_parse_path(&parsed, path, ruleset->workspace, ruleset->home, &ignored) < 0 ||
        !parsed.outright || !pattern_next_form(&parsed, &form))
        return must_copy(pattern);
    buffer_add(&out, pattern, (size_t)(path - pattern));
    add_path(policy, start, form.prefix, &out);
    return buffer_take(&out);
}

void policy_command_pattern(char *const *argv, struct buffer *out)
{
    if (!argv[0])
        buffer_add_byte(out, '*');
    for (char *const *at = argv; *at; at++) {
        const char *word = at == argv ? path_base_name(*at) : *at;

        if (at != argv)
            buffer_add_byte(out, ' ');
        if (!word[0])
            buffer_add_text(out, "''");
        add_literal(out, word);
    }
}

bool ruling_goes_by_address(const struct ruling *ruling)
{
    struct host_pattern host;
    struct error error;

    return ruling && ruling->statement && ruling->statement->pattern &&
           (ruling->kind == KIND_CONNECT || ruling->kind == KIND_LISTEN) &&
           host_parse(ruling->statement->pattern, &host, &error) == 0 &&
           (host.type == HOST_NETWORK || host.type == HOST_LOOPBACK);
}

/* A program chooses the names that it looks up, and "*" must not turn into a wildcard. */
static void add_host_name(struct buffer *out, const char *name)
{
    for (; *name; name++) {
        if (strchr("abcdefghijklmnopqrstuvwxyz0123456789-_.", *name))
            buffer_add_byte(out, *name);
        else
            buffer_format(out, "\\x%02x", (unsigned char)*name);
    }
}

void policy_endpoint_pattern(const struct policy *policy, const struct ruling *ruling,
                             const struct endpoint *endpoint, struct buffer *out)
{
    AUTO_BUFFER struct buffer name = {0};
    struct endpoint escaped = *endpoint;

    if (endpoint->type == ENDPOINT_UNIX)
        policy_path_pattern(policy, endpoint->name, &name);
    else if (endpoint->type == ENDPOINT_ABSTRACT)
        add_literal(&name, endpoint->name);
    else if (endpoint->name)
        add_host_name(&name, endpoint->name);

    bool by_address =
        endpoint->type == ENDPOINT_ADDRESS && (!name.length || ruling_goes_by_address(ruling));
    escaped.name = by_address ? NULL : buffer_text(&name);
    endpoint_format(out, &escaped);
}

static void add_allow_flag(struct buffer *out, enum kind kind, const char *mark,
                           const char *pattern)
{
    AUTO_FREE char *line = must_format("%s%s=%s", kind_name(kind), mark, pattern);

    buffer_add_text(out, "--allow ");
    text_quote(out, line);
}

static void add_exception_flag(struct buffer *out, const struct ruling *ruling, const char *pattern)
{
    AUTO_BUFFER struct buffer section = {0};

    statement_format_section(&section, ruling->statement);

    const char *under = strchr(buffer_text(&section), ' ');
    AUTO_FREE char *line = must_format("%s%s%s=!%s", under ? under + 1 : "", under ? ": " : "",
                                       kind_name(ruling->kind), pattern);
    buffer_format(out, "--%s ", verdict_name(ruling->verdict));
    text_quote(out, line);
}

/* No name lifts a rule on addresses, so if that is all there is to go on, the range has to. */
static const char *liftable_pattern(const struct ruling *ruling, const char *pattern)
{
    struct host_pattern host;
    struct error error;

    if (ruling_goes_by_address(ruling) && host_parse(pattern, &host, &error) == 0 &&
        host.type == HOST_NAME)
        return ruling->statement->pattern;
    return pattern;
}

/* For an exception to a rule of that file. */
static const char *start_of(const struct ruleset *ruleset, const struct source *source)
{
    return source->role == SOURCE_USER ? NULL : source->folder ?: ruleset->workspace;
}

void policy_remedy(const struct policy *policy, const struct ruling *ruling, enum kind kind,
                   const char *pattern, struct buffer *out)
{
    enum kind to_allow = ruling->kind == KIND_READ ? kind : ruling->kind;

    if (ruling->rule == TOO_MANY_MATCHES) {
        buffer_add_text(out, "use fewer rules that overlap");
        return;
    }

    bool is_under = ruling->statement && ruling->statement->under;
    if (!ruling->statement || ruling->by_default ||
        (ruling->built_in && !is_under && !ruling->on_the_way)) {
        AUTO_FREE char *subcommand =
            to_allow == KIND_COMMAND && ruling->by_default ? subcommand_pattern(pattern) : NULL;

        add_allow_flag(out, to_allow, "", subcommand ?: liftable_pattern(ruling, pattern));
        return;
    }
    if (is_under && ruling->built_in && ruling->verdict == VERDICT_ASK &&
        ruling->kind != KIND_SIGN) {
        add_allow_flag(out, ruling->kind, ".unasked", pattern);
        return;
    }

    const struct source *source = &policy->ruleset->sources[ruling->statement->source];
    const char *file = source->name;
    bool by_flag = ruling->built_in || text_equal(file, FLAGS_NAME);
    if (by_flag) {
        add_exception_flag(out, ruling, pattern);
    } else {
        AUTO_FREE char *written =
            policy_pattern_from(policy, start_of(policy->ruleset, source), ruling->kind, pattern);

        buffer_format(out, "add \"%s = !%s\" %s [", kind_name(ruling->kind), written,
                      is_under ? "to" : "under");
        statement_format_section(out, ruling->statement);
        buffer_add_text(out, "] in ");
        text_escape(out, file);
    }
    if (ruling->needs_allow) {
        buffer_add_text(out, by_flag ? " " : ", and pass ");
        add_allow_flag(out, to_allow, "", pattern);
    }
}
