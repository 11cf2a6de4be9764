/* Generalises paths: many in one folder become that folder, and a random name becomes a glob. */
#include <limits.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/match/glob.h"
#include "tools/learn/learner.h"

#define BIT(kind) ((uint8_t)(1 << (kind)))

/* How many rules beneath a folder are replaced by one on it. Write and exec imply read, so lead. */
static const struct pass {
    enum kind kind;
    size_t folds_at;
} passes[] = {
    {KIND_WRITE, 4},  {KIND_EXEC, 16},  {KIND_READ, 4},
    {KIND_DELETE, 4}, {KIND_LISTEN, 4}, {KIND_CONNECT, SIZE_MAX},
};

static const char temporary_note[] = "the name changes from run to run";

/* The subjects at or beneath one path, which is the first `length` bytes of each. */
struct branch {
    struct subject **first, **end;
    size_t length;
};

struct rule_draft {
    struct branch branch;
    char *pattern;
    const char *note;
    const char *withheld;
    unsigned marks;
};

struct drafting {
    struct learner *learner;
    const struct pass *pass;
    struct rule_draft *drafts;
    size_t count;
};

/* That a name was made matters even where writing is allowed, if it might then be run. */
void paths_take(struct learner *learner, const struct need *need, bool lacking)
{
    struct path_subject program = {.path = need->path};
    size_t length = strlen(need->path);

    if (!lacking &&
        (learner->paths.count >= MOST_SUBJECTS / 2 ||
         policy_judge_path(learner->policy, KIND_EXEC, &program).verdict == VERDICT_ALLOW))
        return;
    if (length >= PATH_MAX) {
        learner->learned_rules.left_out += lacking;
        return;
    }

    struct subject *subject = learner_slot(learner, &learner->paths, need->path, length);
    if (!subject)
        return;
    if (!subject->path)
        subject->path = must_copy(need->path);
    if (lacking && !(subject->needed & BIT(need->kind)))
        subject->programs[need->kind] = learner_program(learner, need->program);
    if (lacking)
        *(need->probe ? &subject->probed : &subject->needed) |= BIT(need->kind);
    subject->directory |= need->directory;
    subject->created |= need->creates;
    subject->removed |= need->removes && subject->created;
}

/* To ask whether one may write, or may list a folder, is no reason to be let. */
static bool is_wanted(const struct subject *subject, enum kind kind)
{
    return subject->needed & BIT(kind) ||
           (subject->probed & BIT(kind) && (kind == KIND_READ || kind == KIND_EXEC) &&
            !need_is_folder(subject->path));
}

static size_t count_wanted(struct branch branch, enum kind kind, const char **program)
{
    size_t count = 0;

    for (struct subject **at = branch.first; at < branch.end; at++)
        if (is_wanted(*at, kind) && count++ == 0)
            *program = (*at)->programs[kind];
    return count;
}

/* Under /proc every number is a process, a thread or a descriptor of that run alone. */
static void add_numbers_as_globs(struct buffer *out, const char *pattern)
{
    for (size_t length; *pattern == '/'; pattern += 1 + length) {
        length = strcspn(pattern + 1, "/");
        if (length && strspn(pattern + 1, "0123456789") == length)
            buffer_add_text(out, "/[0-9]*");
        else
            buffer_add(out, pattern, 1 + length);
    }
}

static char *pattern_of(const struct drafting *drafting, const char *path, const char *glob)
{
    enum kind kind = drafting->pass->kind;
    AUTO_BUFFER struct buffer literal = {0};
    struct buffer out = {0};

    policy_path_pattern(drafting->learner->policy, path, &literal);
    buffer_add_text(&out, kind == KIND_CONNECT || kind == KIND_LISTEN ? "unix:" : "");
    if (kind != KIND_CONNECT && path_beneath(buffer_text(&literal), "/proc"))
        add_numbers_as_globs(&out, literal.data);
    else
        buffer_add_text(&out, buffer_text(&literal));
    buffer_add_text(&out, glob);
    return buffer_take(&out);
}

static void add_draft(struct drafting *drafting, struct rule_draft draft)
{
    struct rule_draft *last = drafting->count ? &drafting->drafts[drafting->count - 1] : NULL;

    if (last && last->branch.end == draft.branch.first &&
        text_equal(last->pattern, draft.pattern)) {
        last->branch.end = draft.branch.end;
        free(draft.pattern);
        return;
    }
    drafting->drafts = array_grow(drafting->drafts, drafting->count, sizeof *drafting->drafts);
    drafting->drafts[drafting->count++] = draft;
}

/* The closing slash keeps a folder named .env from opening a later file of that name. */
static void draft_path(struct drafting *drafting, struct branch branch, const char *path,
                       const char *note)
{
    bool guarded = secrets_guard_file(drafting->learner, drafting->pass->kind, path);

    add_draft(drafting, (struct rule_draft){branch, pattern_of(drafting, path, guarded ? "/" : ""),
                                            note, NULL, 0});
}

static bool try_glob(struct drafting *drafting, struct branch branch, const char *path,
                     const struct shape *shape)
{
    const char *name = path_base_name(path);
    AUTO_FREE char *folder = must_copy_bytes(path, name - path > 1 ? (size_t)(name - path) - 1 : 1);
    AUTO_FREE char *start = must_copy_bytes(path, (size_t)(name - path) + shape->stem);
    /* A random first character is never a dot, with which many a secret's name starts. */
    bool undotted = !shape->stem && shape->glob[0] == '?';
    AUTO_FREE char *random = must_format("%s%s", undotted ? "[!.]" : "", shape->glob + undotted);
    AUTO_FREE char *rest = must_format("%s%s", shape->stem || !folder[1] ? "" : "/", random);
    AUTO_BUFFER struct buffer glob = {0};
    const char *home = drafting->learner->home;

    /* With no word to start it, a glob in HOME or the root would take in what is not the run's. */
    if (strspn(name, ".-") >= shape->stem && (!folder[1] || (home && text_equal(folder, home))))
        return false;
    for (size_t i = 0; i < shape->stem; i++)
        glob_add_literal(&glob, name[i]);
    buffer_add_text(&glob, random);
    if (!secrets_spare_glob(drafting->learner, drafting->pass->kind, folder, glob.data))
        return false;
    secrets_except(drafting->learner, drafting->pass->kind, folder, glob.data);
    add_draft(drafting,
              (struct rule_draft){branch, pattern_of(drafting, shape->stem ? start : folder, rest),
                                  temporary_note, NULL, 0});
    return true;
}

static bool draft_temporary(struct drafting *drafting, struct branch branch,
                            const struct subject *subject)
{
    const char *name = path_base_name(subject->path);
    AUTO_FREE char *folder = must_copy_bytes(subject->path, (size_t)(name - subject->path) - 1);
    struct shape loose, tight;

    if (subject->removed && temporary_is_trial(name) && temporary_is_folder(folder))
        return try_glob(drafting, branch, subject->path, &(struct shape){0, TRIAL_GLOB});
    if (!subject->created || !temporary_shape(name, subject->removed, false, &loose) ||
        secrets_bar_path(drafting->learner, drafting->pass->kind, subject->path, true))
        return false;
    temporary_shape(name, subject->removed, true, &tight);
    return ((loose.stem || loose.glob[0] == '[') &&
            try_glob(drafting, branch, subject->path, &loose)) ||
           try_glob(drafting, branch, subject->path, &tight);
}

/* Compilers pass over a temp folder unless access() says that the folder itself can be written. */
static bool draft_temp_folder(struct drafting *drafting, struct branch branch, const char *path)
{
    if (drafting->pass->kind != KIND_WRITE || !temporary_is_folder(path) ||
        !secrets_spare_temp(drafting->learner, path))
        return false;
    add_draft(drafting, (struct rule_draft){branch, pattern_of(drafting, path, ""), "a temp folder",
                                            NULL, MARK_TEMP});
    secrets_except(drafting->learner, KIND_WRITE, path, "*");
    return true;
}

static void fold(struct drafting *drafting, struct branch branch, const char *path, size_t mark)
{
    size_t rules = 0;

    for (size_t i = mark; i < drafting->count; i++)
        rules += !drafting->drafts[i].withheld;
    if (rules < drafting->pass->folds_at || rules < drafting->count - mark ||
        secrets_bar_path(drafting->learner, drafting->pass->kind, path, false))
        return;
    while (drafting->count > mark)
        free(drafting->drafts[--drafting->count].pattern);
    draft_path(drafting, branch, path, NULL);
}

/* The branch of the first name beneath `parent` at or after `first`. */
static struct branch next_child(struct branch parent, struct subject **first)
{
    const char *path = (*first)->path;
    struct branch child = {first, first + 1,
                           parent.length + 1 + strcspn(path + parent.length + 1, "/")};

    while (child.end < parent.end && strncmp((*child.end)->path, path, child.length) == 0 &&
           strchr("/", (*child.end)->path[child.length]))
        child.end++;
    return child;
}

/* Whether there will be rules enough to fold. To know at once spares a look at each file. */
static bool is_crowded(struct branch branch, const struct pass *pass)
{
    size_t count = 0;

    for (struct subject **at = branch.first; at < branch.end && count < pass->folds_at; at++) {
        const char *rest = (*at)->path + branch.length;

        count +=
            (*at)->needed & BIT(pass->kind) && !(*at)->created && *rest && !strchr(rest + 1, '/');
    }
    return count == pass->folds_at;
}

/* The part of the branch that is in a HOME beneath `path`, where a temp folder's rule stops. */
static struct branch home_within(const struct learner *learner, struct branch branch,
                                 const char *path)
{
    const char *home = learner->home && path_beneath(learner->home, path) ? learner->home : NULL;
    struct branch inner = {branch.first, branch.first, home ? strlen(home) : 0};

    while (home && inner.first < branch.end && !path_beneath((*inner.first)->path, home))
        inner.end = ++inner.first;
    while (home && inner.end < branch.end && path_beneath((*inner.end)->path, home))
        inner.end++;
    return inner;
}

// NOLINTNEXTLINE(misc-no-recursion): a path is shorter than PATH_MAX
static void draft_branch(struct drafting *drafting, struct branch branch)
{
    enum kind kind = drafting->pass->kind;
    const char *program, *reason = NULL;

    if (count_wanted(branch, kind, &program) == 0)
        return;

    AUTO_FREE char *path =
        must_copy_bytes((*branch.first)->path, branch.length ? branch.length : 1);
    struct subject *self = text_equal((*branch.first)->path, path) ? *branch.first : NULL;
    size_t mark = drafting->count;

    /* A socket gives whatever its server will do, so only the very one is ever granted. */
    if (self && kind != KIND_CONNECT && draft_temporary(drafting, branch, self))
        return;
    if (self && (self->needed | self->probed) & BIT(kind)) {
        if (draft_temp_folder(drafting, branch, path)) {
            draft_branch(drafting, home_within(drafting->learner, branch, path));
            return;
        }
        reason = secrets_bar_path(drafting->learner, kind, path, true);
        if (!reason) {
            draft_path(drafting, branch, path, NULL);
            return;
        }
    }
    if (!reason && is_crowded(branch, drafting->pass) &&
        !secrets_bar_path(drafting->learner, kind, path, false)) {
        draft_path(drafting, branch, path, NULL);
        return;
    }
    for (struct branch child = {.end = branch.first + !!self}; child.end < branch.end;)
        draft_branch(drafting, child = next_child(branch, child.end));

    /* A run may make the folders on the way to what it may write. */
    bool on_the_way = self && self->directory && self->created && !self->removed &&
                      kind == KIND_WRITE && drafting->count > mark;
    if (reason && (self->needed & BIT(kind) || kind == KIND_WRITE) && !on_the_way)
        add_draft(drafting, (struct rule_draft){{branch.first, branch.first + 1, branch.length},
                                                pattern_of(drafting, path, ""),
                                                NULL,
                                                reason,
                                                0});
    else if (!reason)
        fold(drafting, branch, path, mark);
}

static void publish(struct drafting *drafting, struct rule_draft *draft)
{
    struct learner *learner = drafting->learner;
    enum kind kind = drafting->pass->kind;
    struct learned_rule learned = {
        kind, draft->pattern, NULL,         draft->note, (*draft->branch.first)->programs[kind],
        0,    draft->marks,   .under = NULL};

    learned.subjects = count_wanted(draft->branch, kind, &learned.program);
    learned.withheld = draft->withheld ? must_copy(draft->withheld) : NULL;
    if (!draft->withheld && (kind == KIND_WRITE || kind == KIND_EXEC)) {
        for (struct subject **at = draft->branch.first; at < draft->branch.end; at++) {
            if (draft->marks && learner->home && path_beneath((*at)->path, learner->home))
                continue;
            (*at)->needed &= (uint8_t)~BIT(KIND_READ);
            (*at)->probed &= (uint8_t)~BIT(KIND_READ);
        }
    }
    learner_add(learner, learned);
}

/* A slash sorts first, so that a folder is followed at once by all that is beneath it. */
static int compare_subjects(const void *one, const void *other)
{
    const char *a = (*(struct subject *const *)one)->path;
    const char *b = (*(struct subject *const *)other)->path;

    for (; *a && *a == *b; a++)
        b++;
    if (*a && *b && (*a == '/' || *b == '/'))
        return *a == '/' ? -1 : 1;
    return (unsigned char)*a - (unsigned char)*b;
}

static bool gather(void *subject, void *context)
{
    struct branch *all = context;

    *all->end++ = subject;
    return true;
}

void paths_finish(struct learner *learner)
{
    AUTO_FREE struct subject **sorted =
        must_allocate(learner->paths.count + 1, sizeof(struct subject *));
    struct branch all = {sorted, sorted, 0};

    map_sweep(&learner->paths, gather, &all);
    qsort(sorted, learner->paths.count, sizeof(struct subject *), compare_subjects);
    for (const struct pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
        struct drafting drafting = {learner, pass, NULL, 0};

        draft_branch(&drafting, all);
        for (size_t i = 0; i < drafting.count; i++)
            publish(&drafting, &drafting.drafts[i]);
        free(drafting.drafts);
    }
}
