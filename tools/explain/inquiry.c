/* Puts one act to the rules, as a run would, without doing it. */
#include "tools/explain/inquiry.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/guarded/survey.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/temp.h"
#include "tools/explain/name.h"
#include "tools/explain/subject.h"

enum {
    MOST_INTERPRETERS = 6 /* the kernel's chain of scripts, and an ELF loader */
};

void inquiry_free(struct inquiry *inquiry)
{
    if (inquiry->guard)
        self_protection_free(inquiry->guard);
    view_close(&inquiry->rules);
    buffer_free(&inquiry->subject);
    buffer_free(&inquiry->object);
    buffer_free(&inquiry->pattern);
    buffer_free(&inquiry->to);
    buffer_free(&inquiry->note);
    buffer_free(&inquiry->guarded_by);
}

/* True if this is the new finding, whose pattern the caller then adds. */
static bool consider(struct inquiry *inquiry, struct ruling ruling, enum kind kind,
                     const char *object)
{
    if (!inquiry->subject.length)
        buffer_add_text(&inquiry->subject, object);
    if (inquiry->granted_by && (ruling.by_default || ruling.verdict == VERDICT_ASK))
        ruling = (struct ruling){.rule = inquiry->granted_by};
    if (inquiry->ruling.rule && ruling.verdict <= inquiry->ruling.verdict)
        return false;
    inquiry->ruling = ruling;
    inquiry->checked = kind;
    inquiry->reason = NULL;
    buffer_truncate(&inquiry->object, 0);
    buffer_truncate(&inquiry->pattern, 0);
    buffer_add_text(&inquiry->object, object);
    return true;
}

/* Only the first rewrite is shown, and only if it is of the subject itself. */
static void note_rewrite(struct inquiry *inquiry, const char *rule, const char *from,
                         const char *to)
{
    if (inquiry->subject.length)
        return;
    inquiry->rewritten_by = rule;
    buffer_add_text(&inquiry->subject, from);
    buffer_add_text(&inquiry->to, to);
}

/* A rewrite grants reading its target, by whichever name, unless a rule has a say. */
static struct ruling judge_path(const struct rules *rules, enum kind kind,
                                const struct path_subject *subject)
{
    struct ruling ruling = policy_judge_path(rules->policy, kind, subject);
    size_t count;
    const struct path_rewrite *paths = rewrites_paths(rules->rewrites, &count);

    for (size_t i = 0; i < count && kind == KIND_READ && ruling.by_default; i++)
        if (paths[i].to && path_beneath(subject->path, paths[i].to))
            return (struct ruling){.rule = paths[i].rule};
    return ruling;
}

static void check_guard(struct inquiry *inquiry, enum kind kind, const char *path, bool removal)
{
    const char *reason = self_protection_check(inquiry->guard, kind, path, removal);
    struct ruling ruling = {.verdict = VERDICT_DENY, .kind = kind, .rule = RULE_PROTECTED};

    if (reason && consider(inquiry, ruling, kind, path))
        inquiry->reason = reason;
}

static void check_name(struct inquiry *inquiry, enum kind kind, const struct path_subject *subject)
{
    const struct policy *policy = inquiry->rules.policy;

    if (kind != KIND_CONNECT && kind != KIND_LISTEN) {
        if (consider(inquiry, judge_path(&inquiry->rules, kind, subject), kind, subject->path))
            policy_path_pattern(policy, subject->path, &inquiry->pattern);
        return;
    }

    struct endpoint socket = {.type = ENDPOINT_UNIX, .name = subject->path};
    if (consider(inquiry, policy_judge_endpoint(policy, kind, &socket, subject->alias), kind,
                 subject->path))
        policy_endpoint_pattern(policy, NULL, &socket, &inquiry->pattern);
}

/* No rule on the path applies to what stands in for it, but those on running programs. */
static void check_stand_in(struct inquiry *inquiry, enum kind kind,
                           const struct path_rewrite *rewrite, const struct path_subject *subject)
{
    bool changes = kind == KIND_WRITE || kind == KIND_DELETE;
    bool fixed =
        rewrite->target == TARGET_EMPTY || (rewrite->target == TARGET_SCRATCH && subject->removal &&
                                            text_equal(subject->path, rewrite->from));
    struct ruling ruling = {.verdict = changes && fixed ? VERDICT_DENY : VERDICT_ALLOW,
                            .rule = rewrite->rule};

    if (kind == KIND_EXEC && rewrite->target != TARGET_MISSING)
        check_name(inquiry, kind, subject);
    else if (consider(inquiry, ruling, kind, subject->path) && ruling.verdict == VERDICT_DENY)
        inquiry->reason = "a rewrite stands in for it, and cannot be changed";
}

static void check_file(struct inquiry *inquiry, enum kind kind, const struct resolved *file,
                       bool removal)
{
    const struct path_rewrite *rewrite = file->rewrite;
    struct path_subject subject = {
        .path = buffer_text(&file->path), .directory = file->directory, .removal = removal};

    if (rewrite)
        note_rewrite(inquiry, rewrite->rule, buffer_text(&file->seen),
                     rewrite->to ? subject.path : target_name(rewrite->target));
    if (rewrite && !rewrite->to) {
        check_stand_in(inquiry, kind, rewrite, &subject);
        return;
    }
    subject.foreign = temp_is_foreign(temp_standing_of(subject.path), kind, removal);
    check_guard(inquiry, kind, subject.path, removal);
    check_name(inquiry, kind, &subject);
    subject.alias = true;
    for (size_t at = 0; at < file->aliases.length; at += strlen(subject.path) + 1) {
        subject.path = file->aliases.data + at;
        check_name(inquiry, kind, &subject);
    }
}

/* What a change to a guarded file comes to depends on its content, so at worst it is a question. */
static int check_guarded(struct inquiry *inquiry, const struct resolved *file)
{
    const char *path = buffer_text(&file->path);
    struct survey *survey = survey_create(inquiry->rules.ruleset, inquiry->rules.policy);
    struct guarded guarded = {0};
    int result = file->directory || cache_of(path) || (file->rewrite && !file->rewrite->to)
                     ? 0
                     : survey_find(survey, &(struct survey_query){.subject.path = path}, &guarded,
                                   &inquiry->error);

    if (guarded.kind && inquiry->ruling.verdict == VERDICT_ALLOW) {
        buffer_add_text(&inquiry->guarded_by, guarded.rule);
        consider(inquiry,
                 (struct ruling){VERDICT_ASK, KIND_WRITE, .rule = inquiry->guarded_by.data},
                 KIND_WRITE, path);
        policy_path_pattern(inquiry->rules.policy, path, &inquiry->pattern);
        inquiry->note_label = "guarded";
        buffer_format(&inquiry->note, "%s; content that is known or harmless lands unasked",
                      guarded.reason);
    }
    survey_destroy(survey);
    return result;
}

static int explain_path(struct inquiry *inquiry, enum kind kind, char **words)
{
    AUTO_RESOLVED struct resolved file = {0};
    bool removal = kind == KIND_DELETE;
    int result = subject_resolve(inquiry->rules.rewrites, words[0], !removal && kind != KIND_LISTEN,
                                 &file, &inquiry->error);

    if (result < 0)
        return result;
    if (removal)
        check_file(inquiry, KIND_WRITE, &file, true);
    check_file(inquiry, kind, &file, removal);
    if ((kind == KIND_WRITE || removal) && inquiry->ruling.verdict == VERDICT_ALLOW &&
        !(file.rewrite && !file.rewrite->to) && cache_of(buffer_text(&file.path))) {
        inquiry->note_label = "cache";
        buffer_add_text(&inquiry->note, "the change is made in this project's own copy");
    }
    /* Binding a socket makes a file. */
    if (kind == KIND_LISTEN) {
        inquiry->granted_by =
            policy_allow_for_socket(inquiry->rules.policy, buffer_text(&file.path));
        check_file(inquiry, KIND_WRITE, &file, false);
    }
    return kind == KIND_WRITE ? check_guarded(inquiry, &file) : 0;
}

static int check_program(struct inquiry *inquiry, const char *invoked)
{
    AUTO_FREE char *next = must_copy(invoked);

    for (unsigned depth = 0; next && depth <= MOST_INTERPRETERS; depth++) {
        AUTO_RESOLVED struct resolved file = {0};
        int result = subject_resolve(inquiry->rules.rewrites, next, true, &file, &inquiry->error);

        if (result < 0)
            return result;
        check_file(inquiry, KIND_EXEC, &file, false);
        free(next);
        next = subject_interpreter(buffer_text(&file.path));
    }
    return 0;
}

static void add_words(struct buffer *line, char *const *argv)
{
    for (char *const *word = argv; *word; word++) {
        buffer_add_text(line, word == argv ? "" : " ");
        text_quote(line, *word);
    }
}

/* `invoked` is NULL for a program that is not installed, which is judged by its name alone. */
static int check_command(struct inquiry *inquiry, const char *invoked, char **argv)
{
    AUTO_RESOLVED struct resolved file = {0};
    AUTO_BUFFER struct buffer line = {0};
    int result =
        invoked ? subject_resolve(inquiry->rules.rewrites, invoked, true, &file, &inquiry->error)
                : 0;

    if (result < 0)
        return result;
    add_words(&line, argv);
    if (file.rewrite)
        note_rewrite(inquiry, file.rewrite->rule, buffer_text(&line),
                     file.rewrite->to ? buffer_text(&file.path)
                                      : target_name(file.rewrite->target));

    struct ruling ruling =
        policy_judge_command(inquiry->rules.policy, invoked ? buffer_text(&file.path) : argv[0],
                             invoked ? invoked : argv[0], argv);
    if (consider(inquiry, ruling, KIND_COMMAND, buffer_text(&line)))
        policy_command_pattern(argv, &inquiry->pattern);
    return 0;
}

static size_t count_words(char *const *words)
{
    size_t count = 0;

    while (words[count])
        count++;
    return count;
}

/* If a rule rewrites the command, checks what runs instead and returns 1. */
static int check_replacement(struct inquiry *inquiry, const char *invoked, char **argv)
{
    AUTO_RESOLVED struct resolved file = {0};
    size_t matched;
    int result =
        invoked ? subject_resolve(inquiry->rules.rewrites, invoked, true, &file, &inquiry->error)
                : 0;
    if (result < 0)
        return result;

    const struct command_rewrite *rewrite = rewrites_match_command(
        inquiry->rules.rewrites, file.path.data, invoked ? invoked : argv[0], argv, &matched);
    if (!rewrite)
        return 0;

    size_t start = count_words(rewrite->words);
    size_t rest = count_words(argv + matched);
    AUTO_FREE char **words = must_allocate(start + rest + 1, sizeof *words);
    AUTO_BUFFER struct buffer from = {0};
    AUTO_BUFFER struct buffer to = {0};

    memcpy(words, rewrite->words, start * sizeof *words);
    memcpy(words + start, argv + matched, rest * sizeof *words);
    add_words(&from, argv);
    add_words(&to, words);
    note_rewrite(inquiry, rewrite->rule, buffer_text(&from), buffer_text(&to));
    result = check_command(inquiry, rewrite->program, words);
    if (result == 0)
        result = check_program(inquiry, rewrite->program);
    return result < 0 ? result : 1;
}

static int explain_exec(struct inquiry *inquiry, enum kind kind, char **words)
{
    AUTO_FREE char *found = subject_find_program(words[0]);
    const char *invoked = found ? found : words[0];
    int result = check_replacement(inquiry, invoked, words);

    (void)kind;
    if (result != 0)
        return result;
    result = check_program(inquiry, invoked);
    return result < 0 ? result : check_command(inquiry, invoked, words);
}

static int explain_command(struct inquiry *inquiry, enum kind kind, char **words)
{
    AUTO_FREE char *line = must_copy(words[0]);
    AUTO_FREE char **split = NULL;
    int result = words[1] ? 0 : subject_split_words(line, &split, &inquiry->error);

    (void)kind;
    if (result < 0)
        return result;

    char **argv = split ? split : words;
    AUTO_FREE char *invoked = subject_find_program(argv[0]);

    result = check_replacement(inquiry, invoked, argv);
    if (result != 0)
        return result;
    result = check_command(inquiry, invoked, argv);
    return result < 0 || !invoked ? result : check_program(inquiry, invoked);
}

static void check_endpoint(struct inquiry *inquiry, enum kind kind, const struct endpoint *endpoint)
{
    const struct policy *policy = inquiry->rules.policy;
    struct ruling ruling = policy_judge_endpoint(policy, kind, endpoint, false);
    AUTO_BUFFER struct buffer shown = {0};

    endpoint_format(&shown, endpoint);
    if (consider(inquiry, ruling, kind, buffer_text(&shown)))
        policy_endpoint_pattern(policy, &ruling, endpoint, &inquiry->pattern);
}

static int check_redirection(struct inquiry *inquiry, const struct endpoint *endpoint,
                             const struct host_rewrite *rewrite)
{
    struct endpoint target = rewrite->to;
    AUTO_RESOLVED struct resolved socket = {0};
    AUTO_BUFFER struct buffer from = {0};
    AUTO_BUFFER struct buffer to = {0};

    if (target.port < 0)
        target.port = endpoint->port;
    endpoint_format(&from, endpoint);
    endpoint_format(&to, &target);
    note_rewrite(inquiry, rewrite->rule, buffer_text(&from), buffer_text(&to));
    if (target.type != ENDPOINT_UNIX) {
        inquiry->granted_by = rewrite->rule;
        check_endpoint(inquiry, KIND_CONNECT, &target);
        return 0;
    }

    int result = subject_resolve(NULL, target.name, true, &socket, &inquiry->error);
    if (result < 0)
        return result;
    inquiry->granted_by = socket.aliases.length ? NULL : rewrite->rule;
    check_file(inquiry, KIND_CONNECT, &socket, false);
    return 0;
}

/* A rewritten name is never looked up, so the ports that no rewrite covers lead nowhere. */
static bool check_lost_port(struct inquiry *inquiry, const struct endpoint *endpoint)
{
    struct endpoint any_port = {.type = ENDPOINT_NAME, .port = -1, .name = endpoint->name};
    const struct host_rewrite *rewrite =
        endpoint->type == ENDPOINT_NAME ? rewrites_match_host(inquiry->rules.rewrites, &any_port)
                                        : NULL;
    AUTO_BUFFER struct buffer shown = {0};

    if (!rewrite)
        return false;
    endpoint_format(&shown, endpoint);
    consider(inquiry, (struct ruling){.verdict = VERDICT_DENY, .rule = rewrite->rule}, KIND_CONNECT,
             buffer_text(&shown));
    inquiry->reason = LOST_PORT_REASON;
    return true;
}

static int explain_endpoint(struct inquiry *inquiry, enum kind kind, char **words)
{
    AUTO_FREE char *text = must_copy(words[0]);
    struct endpoint endpoint = {.type = ENDPOINT_ABSTRACT, .name = text_after(text, "unix:@")};

    if (!endpoint.name && text_after(text, "unix:"))
        return explain_path(inquiry, kind, (char *[]){text + strlen("unix:"), NULL});

    int result = endpoint.name ? 0 : subject_parse_host(text, &endpoint, &inquiry->error);
    if (result < 0)
        return result;

    const struct host_rewrite *rewrite =
        kind == KIND_CONNECT ? rewrites_match_host(inquiry->rules.rewrites, &endpoint) : NULL;
    if (rewrite)
        return check_redirection(inquiry, &endpoint, rewrite);
    if (kind != KIND_CONNECT || !check_lost_port(inquiry, &endpoint))
        check_endpoint(inquiry, kind, &endpoint);
    return 0;
}

static int (*const explainers[KIND_COUNT])(struct inquiry *, enum kind, char **) = {
    [KIND_READ] = explain_path,       [KIND_WRITE] = explain_path,
    [KIND_DELETE] = explain_path,     [KIND_EXEC] = explain_exec,
    [KIND_COMMAND] = explain_command, [KIND_CONNECT] = explain_endpoint,
    [KIND_LISTEN] = explain_endpoint, [KIND_ENV] = explain_variable,
    [KIND_SYSCALL] = explain_syscall,
};

int inquiry_check(struct inquiry *inquiry, enum kind kind, char **words)
{
    return explainers[kind](inquiry, kind, words);
}
