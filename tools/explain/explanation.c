/* Puts one act to the rules, as a run would, without doing it. */
#include "tools/explain/explanation.h"
#include "supervisor/ssh/settings.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "rules/masks.h"
#include "supervisor/calls/exec/format.h"
#include "supervisor/gate/facts.h"
#include "supervisor/gate/grants.h"
#include "supervisor/guarded/survey.h"
#include "supervisor/masked/exposure.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/view.h"
#include "supervisor/resolve/walk.h"
#include "supervisor/run/caches.h"
#include "supervisor/run/scratch.h"
#include "supervisor/secrets/vault_files.h"
#include "tools/explain/checks.h"
#include "tools/explain/endpoint.h"
#include "tools/explain/name.h"
#include "tools/explain/request.h"
#include "tools/explain/subject.h"

void explanation_free(struct explanation *explanation)
{
    if (explanation->guard) {
        self_protection_free(explanation->guard);
        views_destroy(explanation->gate.files.views);
        caches_destroy(explanation->gate.files.caches);
        temp_destroy(explanation->gate.files.temp);
        grants_free(explanation->gate.grants);
        host_names_free(explanation->gate.host_names);
    }
    followed_free(&explanation->gate.followed);
    ssh_access_free(explanation->gate.ssh);
    masks_destroy(explanation->gate.masks);
    view_close(&explanation->rules);
    buffer_free(&explanation->subject);
    buffer_free(&explanation->object);
    buffer_free(&explanation->pattern);
    buffer_free(&explanation->to);
    buffer_free(&explanation->note);
    buffer_free(&explanation->guarded_by);
}

bool explanation_consider(struct explanation *explanation, enum kind kind, struct decision decision)
{
    if (!explanation->subject.length)
        buffer_add_text(&explanation->subject, decision.name);
    if (explanation->ruling.rule && decision.ruling.verdict <= explanation->ruling.verdict)
        return false;
    explanation->ruling = decision.ruling;
    explanation->checked = kind;
    explanation->reason = decision.reason;
    buffer_truncate(&explanation->object, 0);
    buffer_truncate(&explanation->pattern, 0);
    buffer_add_text(&explanation->object, decision.name);
    return true;
}

void explanation_refuse(struct explanation *explanation, enum kind kind, const char *object,
                        const char *rule, const char *reason)
{
    explanation_consider(
        explanation, kind,
        (struct decision){{VERDICT_DENY, kind, .rule = rule}, object, .reason = reason});
}

/* Only the first rewrite is shown, and only if it is of the subject itself. */
void explanation_note_rewrite(struct explanation *explanation, const char *rule, const char *from,
                              const char *to)
{
    if (explanation->subject.length)
        return;
    explanation->rewritten_by = rule;
    buffer_add_text(&explanation->subject, from);
    buffer_add_text(&explanation->to, to);
}

/*
 * The walk of a run, but that what is missing is judged as if it were there. It goes without
 * WALK_NAME and WALK_CREATE, which make folders in a cache's mirror.
 */
int explanation_resolve(struct explanation *explanation, const char *typed, unsigned flags,
                        struct resolved_path *file)
{
    bool from_home = text_equal(typed, "~") || text_after(typed, "~/");
    AUTO_FREE char *home = from_home ? home_folder() : NULL;
    AUTO_FREE char *text = must_format("%s%s", home ?: "", typed + from_home);

    for (char *end = strchr(text, '\0'); end > text + 1 && end[-1] == '/';)
        *--end = '\0';

    int result = walk_once(&explanation->gate.files, &explanation->caller,
                           &(struct route){AT_FDCWD, text, flags, 0}, file);
    if (result == -ENOENT && !file->hidden_by && strstr(text, "..")) {
        AUTO_BUFFER struct buffer seen = {0};

        /* That may have led back out of what is missing. */
        view_seen_path(file, &seen);
        resolved_clear(file);
        result = walk_once(&explanation->gate.files, &explanation->caller,
                           &(struct route){AT_FDCWD, buffer_text(&seen), flags, 0}, file);
    }
    if ((from_home && !home) || !file->path.length)
        return error_set(&explanation->error, ENOENT, "cannot tell which folder %s starts from",
                         typed);
    if (result == -ELOOP || file->path.overflowed)
        return error_system(&explanation->error, result, "cannot resolve %s", typed);
    file->missing = result;
    file->standing = temp_standing_of(explanation->gate.files.temp, resolved_text(file));
    return 0;
}

static bool is_stand_in(const struct resolved_path *file)
{
    return file->hidden_by || (file->view && file->view->target != TARGET_PATH);
}

/* `from` is what to show as rewritten, or NULL for the path as the program knows it. */
void explanation_note_view(struct explanation *explanation, const struct resolved_path *file,
                           const char *from)
{
    const char *rule = file->hidden_by ?: view_rule(file);
    AUTO_BUFFER struct buffer seen = {0};

    view_seen_path(file, &seen);
    if (rule)
        explanation_note_rewrite(
            explanation, rule, from ?: buffer_text(&seen),
            !is_stand_in(file)
                ? resolved_text(file)
                : target_name(file->hidden_by ? TARGET_MISSING : file->view->target));
}

/* A stand-in's real path means nothing to the user, so `name` gets the one that it stands for. */
struct decision explanation_decide(const struct explanation *explanation, const struct facts *facts,
                                   const struct resolved_path *file, struct buffer *name)
{
    struct decision decision = policy_decide(explanation->rules.policy, facts);

    if (file && is_stand_in(file)) {
        view_seen_path(file, name);
        decision.name = name->data;
    }
    if (file && file->hidden_by)
        return (struct decision){{.rule = file->hidden_by}, .name = decision.name};
    return decision;
}

void explanation_check_file(struct explanation *explanation, enum kind kind,
                            const struct resolved_path *file, unsigned acts)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_FACTS struct facts facts =
        facts_of_path(&explanation->gate, &explanation->caller, kind, file, acts);
    struct decision decision = explanation_decide(explanation, &facts, file, &name);
    const struct followed_path *followed =
        decision.yields ? followed_find(&explanation->gate, &facts) : NULL;

    facts.followed = followed;
    if (followed)
        decision = policy_decide(explanation->rules.policy, &facts);
    if (decision.ruling.verdict != VERDICT_ALLOW &&
        (facts.for_ssh = ssh_access_to_file(&explanation->gate, &facts)))
        decision = policy_decide(explanation->rules.policy, &facts);
    if (followed && !explanation->note.length) {
        explanation->note_label = "followed";
        buffer_format(&explanation->note, "named by %s", followed->named_by);
    }
    explanation_note_view(explanation, file, NULL);
    if (!explanation->subject.length)
        buffer_add_text(&explanation->subject, resolved_text(file));
    if (explanation_consider(explanation, kind, decision))
        policy_path_pattern(explanation->rules.policy, decision.name, &explanation->pattern);
}

/* What a change to a guarded file comes to depends on its content, so at worst it is a question. */
static int check_guarded(struct explanation *explanation, const char *path)
{
    struct survey *survey = survey_create(explanation->rules.ruleset, explanation->rules.policy);
    struct guarded guarded = {0};
    int result = survey_find(survey, &(struct survey_query){.subject.path = path}, &guarded,
                             &explanation->error);

    if (guarded.kind && explanation->ruling.verdict == VERDICT_ALLOW) {
        buffer_add_text(&explanation->guarded_by, guarded.rule);
        explanation_consider(
            explanation, KIND_WRITE,
            (struct decision){{VERDICT_ASK, KIND_WRITE, .rule = explanation->guarded_by.data},
                              .name = path});
        policy_path_pattern(explanation->rules.policy, path, &explanation->pattern);
        explanation->note_label = "guarded";
        buffer_truncate(&explanation->note, 0);
        buffer_format(&explanation->note, "%s; content that is known or harmless lands unasked",
                      guarded.reason);
    }
    survey_destroy(survey);
    return result;
}

static const char *effect_of_mask(const char *format)
{
    if (text_equal(format, MASK_FORMAT_BLANK))
        return "all of it is left out";
    return mask_format_hides_all(format) ? "its values are placeholders"
                                         : "its credentials are left out";
}

/* What a mask or a rule on keys comes to depends on what is in the file now. */
static void check_content(struct explanation *explanation, enum kind kind,
                          struct resolved_path *file)
{
    const struct inquiry inquiry = {.gate = &explanation->gate, .thread = &explanation->caller};
    const char *path = resolved_text(file);
    AUTO_EXPOSURE struct exposure exposure =
        exposure_of(&inquiry, kind == KIND_READ ? kind : KIND_WRITE, file);
    bool must_stay = exposure.format && mask_format_bars_removal(exposure.format);
    struct ruling ruling = {VERDICT_DENY, KIND_READ, exposure.rule, .built_in = true,
                            .statement = exposure.statement};

    if (explanation->ruling.verdict == VERDICT_DENY || (kind == KIND_DELETE && !must_stay) ||
        (exposure.sight.extent == SIGHT_WHOLE && !(exposure.format && kind == KIND_READ)))
        return;
    buffer_truncate(&explanation->note, 0);
    if (exposure.sight.extent == SIGHT_WHOLE && !file->missing) {
        explanation->note_label = "masked";
        buffer_add_text(&explanation->note, "not now, as nothing in it is secret from a run");
        return;
    }
    if (exposure.sight.extent == SIGHT_NONE || kind == KIND_DELETE ||
        (kind == KIND_WRITE && !exposure_can_be_written(&inquiry, file, &exposure))) {
        explanation_consider(explanation, kind, (struct decision){ruling, .name = path});
        policy_path_pattern(explanation->rules.policy, path, &explanation->pattern);
        explanation->note_label = exposure.sight.cause ? "cause" : NULL;
        buffer_add_text(&explanation->note, exposure.sight.cause ?: "");
        return;
    }
    if (kind == KIND_READ && explanation->ruling.verdict == VERDICT_ALLOW) {
        explanation->ruling.rule = explanation->rewritten_by = exposure.rule;
        explanation->ruling.statement = exposure.statement;
        buffer_truncate(&explanation->to, 0);
        buffer_add_text(&explanation->to, MASKED_TARGET);
    }
    explanation->note_label = "masked";
    buffer_add_text(&explanation->note,
                    kind == KIND_WRITE ? "a change lands with the secrets kept"
                    : vault_is_in(explanation->rules.vault, path)
                        ? "its bound secrets are placeholders that work at their hosts"
                        : effect_of_mask(exposure.format ?: ""));
}

/* As an open, a mkdir or an unlink would be judged. */
static int explain_path(struct explanation *explanation, enum kind kind, char **words)
{
    AUTO_RESOLVED_PATH struct resolved_path file = RESOLVED_PATH_EMPTY;
    int result =
        explanation_resolve(explanation, words[0], kind == KIND_DELETE ? 0 : WALK_FOLLOW, &file);
    bool folder = file.missing ? !*path_base_name(words[0]) : resolved_is(&file, S_IFDIR);
    unsigned acts =
        (kind == KIND_DELETE ? ACT_NAMES | ACT_REMOVES : ACT_OPENS) | (folder ? ACT_FOLDER : 0);

    if (result < 0)
        return result;
    if (kind == KIND_WRITE && file.missing)
        acts |= ACT_NAMES | (folder ? ACT_MKDIR : 0);
    if (kind == KIND_DELETE)
        explanation_check_file(explanation, KIND_WRITE, &file, acts);
    explanation_check_file(explanation, kind, &file, acts);
    if (!folder)
        check_content(explanation, kind, &file);
    if (kind == KIND_READ || is_stand_in(&file) || file.nameless)
        return 0;
    if (!cache_of(explanation->gate.files.caches, resolved_text(&file)))
        return kind == KIND_WRITE && !folder ? check_guarded(explanation, resolved_text(&file)) : 0;
    if (explanation->ruling.verdict == VERDICT_ALLOW) {
        explanation->note_label = "cache";
        buffer_add_text(&explanation->note, "the change is made in this project's own copy");
    }
    return 0;
}

/* The program, and all else that the kernel would load to run it. */
static int check_program(struct explanation *explanation, const char *invoked)
{
    struct format format = {.script = true};

    for (int depth = 0; *invoked && depth <= MOST_SCRIPTS + 1; depth++) {
        AUTO_RESOLVED_PATH struct resolved_path file = RESOLVED_PATH_EMPTY;
        int result = explanation_resolve(explanation, invoked, WALK_FOLLOW, &file);

        if (result < 0)
            return result;
        explanation_check_file(explanation, KIND_EXEC, &file, 0);
        if (!format.script && view_rule(&file))
            explanation_refuse(explanation, KIND_EXEC, invoked, view_rule(&file),
                               REWRITTEN_LOADER_REASON);
        if (!format.script || !resolved_is(&file, S_IFREG))
            break;

        AUTO_CLOSE int fd = resolved_open(&file, O_RDONLY | O_NONBLOCK, 0);
        result = fd < 0 ? fd : format_read(fd, &format);
        if (format_refusal(fd, result))
            explanation_refuse(explanation, KIND_EXEC, resolved_text(&file), RULE_REFUSED,
                               format_refusal(fd, result));
        invoked = result < 0 ? "" : format.interpreter;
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
static void check_command(struct explanation *explanation, const struct resolved_path *program,
                          const char *invoked, char **argv)
{
    AUTO_BUFFER struct buffer line = {0};
    char *typed = argv[0];
    const struct facts facts = {KIND_COMMAND, .name = program->path.data ?: typed,
                                .under = explanation->label.under, .invoked = invoked ?: typed,
                                .argv = argv};
    struct decision decision = policy_decide(explanation->rules.policy, &facts);

    add_words(&line, argv);
    explanation_note_view(explanation, program, buffer_text(&line));
    argv[0] = (char *)decision.name;
    decision.name = buffer_text(&line);
    if (explanation_consider(explanation, KIND_COMMAND, decision))
        policy_command_pattern(argv, &explanation->pattern);
    argv[0] = typed;
}

static size_t count_words(char *const *words)
{
    size_t count = 0;

    while (words[count])
        count++;
    return count;
}

/* The caller frees the list, and not its words. */
static char **replace_words(struct explanation *explanation, const struct command_rewrite *rewrite,
                            char **argv, size_t matched)
{
    size_t start = count_words(rewrite->words), rest = count_words(argv + matched);
    char **words = must_allocate(start + rest + 1, sizeof *words);
    AUTO_BUFFER struct buffer from = {0};
    AUTO_BUFFER struct buffer to = {0};

    memcpy(words, rewrite->words, start * sizeof *words);
    memcpy(words + start, argv + matched, rest * sizeof *words);
    add_words(&from, argv);
    add_words(&to, words);
    explanation_note_rewrite(explanation, rewrite->rule, buffer_text(&from), buffer_text(&to));
    return words;
}

/* Both kinds make both checks, each its own first. */
static int explain_exec(struct explanation *explanation, enum kind kind, char **argv)
{
    AUTO_RESOLVED_PATH struct resolved_path program = RESOLVED_PATH_EMPTY;
    AUTO_FREE char *found =
        strchr(argv[0], '/') ? must_copy(argv[0]) : file_find_program(argv[0], false);
    const char *invoked = found || kind == KIND_COMMAND ? found : argv[0];
    int result = invoked ? explanation_resolve(explanation, invoked, WALK_FOLLOW, &program) : 0;
    size_t matched;

    if (result < 0)
        return result;

    const struct command_rewrite *rewrite = rewrites_match_command(
        explanation->rules.rewrites, program.path.data, invoked ?: argv[0], argv, &matched);
    AUTO_FREE char **replaced = rewrite ? replace_words(explanation, rewrite, argv, matched) : NULL;
    if (rewrite) {
        resolved_clear(&program);
        result =
            explanation_resolve(explanation, invoked = rewrite->program, WALK_FOLLOW, &program);
    } else if (kind == KIND_EXEC) {
        result = check_program(explanation, invoked);
    }
    if (result < 0)
        return result;
    check_command(explanation, &program, invoked, replaced ?: argv);
    return invoked && (rewrite || kind == KIND_COMMAND) ? check_program(explanation, invoked) : 0;
}

static int explain_command(struct explanation *explanation, enum kind kind, char **words)
{
    AUTO_FREE char *line = must_copy(words[0]);
    AUTO_FREE char **split = NULL;
    int result = words[1] ? 0 : subject_split_words(line, &split, &explanation->error);

    return result < 0 ? result : explain_exec(explanation, kind, split ?: words);
}

static int (*const explainers[KIND_COUNT])(struct explanation *, enum kind, char **) = {
    [KIND_READ] = explain_path,       [KIND_WRITE] = explain_path,
    [KIND_DELETE] = explain_path,     [KIND_EXEC] = explain_exec,
    [KIND_COMMAND] = explain_command, [KIND_CONNECT] = explain_endpoint,
    [KIND_LISTEN] = explain_endpoint, [KIND_ENV] = explain_variable,
    [KIND_SYSCALL] = explain_syscall, [KIND_REQUEST] = explain_request,
    [KIND_SIGN] = explain_signature,
};

/* Puts in force what bears on a verdict, as the start of a run does. */
static int prepare(struct explanation *explanation)
{
    const struct rules *rules = &explanation->rules;
    const struct setting *path = ruleset_setting(rules->ruleset, "PATH");

    mount_table_load();
    identity_note_own();
    explanation->guard = self_protection_create(rules->ruleset, rules->policy);
    explanation->gate = (struct gate){
        rules->ruleset,
        rules->policy,
        rules->rewrites,
        .guard = explanation->guard,
        .masks = masks_create(rules->policy, rules->vault),
        .files = {views_create(), caches_create(), temp_create(rules->ruleset, rules->policy)},
        .grants = grants_create(),
        .host_names = host_names_create()};
    caches_preview(explanation->gate.files.caches, rules->ruleset, rules->policy);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        grants_inherit(explanation->gate.grants, fd);
    explanation->caller =
        (struct thread){.tid = getpid(), .pid = getpid(), .label = &explanation->label};

    if (rules->ruleset->starters_home)
        setenv("HOME", rules->ruleset->home, true);
    /* A run looks for its program where the command would. */
    if (path)
        setenv("PATH", path->value, true);
    return ssh_settings_read(&explanation->gate, &explanation->error)
               ?: scratch_preview(&explanation->gate, explanation->guard, &explanation->error);
}

int explanation_find(struct explanation *explanation, enum kind kind, char **words)
{
    int result = prepare(explanation);
    AUTO_CLOSE int proc = open("/proc/self", O_PATH | O_CLOEXEC);

    explanation->caller.proc = proc;
    if (result == 0)
        result = explainers[kind](explanation, kind, words);
    scratch_remove();
    reader_dismiss();
    return result;
}
