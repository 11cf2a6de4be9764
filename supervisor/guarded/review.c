/* Decides what becomes of a proposed version. */
#include "supervisor/guarded/review.h"
#include "rules/masks.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/settle.h"
#include "supervisor/gate/shown.h"
#include "supervisor/gate/tell.h"
#include "supervisor/guarded/named.h"
#include "supervisor/limits/output.h"
#include "supervisor/prompt/queue.h"

enum {
    MOST_OUTCOMES = 100000,
    MOST_NOTICES = 5,
    LONGEST_CHANGE = 16 << 10, /* in a question */
    LONGEST_SETTING = 300,     /* in a notice or a record */
};

struct conclusion {
    enum fate fate;
    bool approved;
    char *objection; /* of a refusal */
    struct approval approval;
};

struct reviews {
    pthread_mutex_t lock;
    struct map conclusions;
    struct map idle_husky_folders;
    atomic_uint notices;
};

struct reviews *reviews_create(void)
{
    struct reviews *reviews = must_allocate(1, sizeof *reviews);

    *reviews = (struct reviews){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .conclusions.value_size = sizeof(struct conclusion),
                                .idle_husky_folders.value_size = sizeof(bool)};
    return reviews;
}

static struct fingerprint key_of(const char *path, const struct version *version)
{
    return version_fingerprint(version, path, version_is_program(version));
}

static bool forget(void *value, void *context)
{
    (void)context;
    free(((struct conclusion *)value)->objection);
    return false;
}

static void remember(struct reviews *reviews, const struct proposal *proposal,
                     struct conclusion conclusion)
{
    struct fingerprint key = key_of(proposal->path, &proposal->version);
    HOLD(&reviews->lock);

    if (reviews->conclusions.count >= MOST_OUTCOMES)
        map_sweep(&reviews->conclusions, forget, NULL);

    struct conclusion *kept = map_add(&reviews->conclusions, &key, sizeof key);
    free(kept->objection);
    *kept = conclusion;
}

static void refuse(struct inquiry *inquiry, const struct proposal *proposal,
                   const struct conclusion *conclusion)
{
    AUTO_BUFFER struct buffer pattern = {0};
    struct buffer remedy = {0};

    policy_path_pattern(inquiry->gate->policy, proposal->path, &pattern);
    policy_remedy(inquiry->gate->policy, &(struct ruling){.kind = KIND_WRITE}, KIND_WRITE,
                  buffer_text(&pattern), &remedy);
    settle_objection(inquiry, proposal->path, proposal->guarded.rule,
                     must_copy(conclusion->objection), remedy.data);
    if (conclusion->approval.by && !inquiry->approval.by) {
        inquiry->approval.by = conclusion->approval.by;
        inquiry->approval.answer = conclusion->approval.answer;
        inquiry->approval.scope = conclusion->approval.scope;
        inquiry->approval.waited = conclusion->approval.waited;
    }
}

enum fate review_recall(struct reviews *reviews, const struct proposal *proposal,
                        struct inquiry *inquiry)
{
    struct fingerprint key = key_of(proposal->path, &proposal->version);
    HOLD(&reviews->lock);
    const struct conclusion *conclusion = map_find(&reviews->conclusions, &key, sizeof key);

    if (conclusion && conclusion->fate == FATE_REFUSED && !inquiry)
        return FATE_UNKNOWN;
    if (conclusion && conclusion->fate == FATE_REFUSED)
        refuse(inquiry, proposal, conclusion);
    return conclusion ? conclusion->fate : FATE_UNKNOWN;
}

bool review_was_approved(struct reviews *reviews, const char *path, const struct version *version)
{
    struct fingerprint key = key_of(path, version);
    HOLD(&reviews->lock);
    const struct conclusion *conclusion = map_find(&reviews->conclusions, &key, sizeof key);

    return conclusion && conclusion->approved;
}

/* Husky installs over a dozen hooks at once. They are held together, for one `sysgate apply`. */
static bool is_part_of_install(struct reviews *reviews, const struct proposal *proposal,
                               const struct assessment *assessment)
{
    AUTO_FREE char *folder = parent_of(proposal->path);
    AUTO_FREE char *top = parent_of(folder);
    AUTO_FREE char *hooks = path_join(top, HUSKY_HOOKS);
    HOLD(&reviews->lock);

    if (assessment->awaits_husky && assessment->grounds)
        map_add(&reviews->idle_husky_folders, hooks, strlen(hooks));
    return map_find(&reviews->idle_husky_folders, folder, strlen(folder));
}

/* "it sets core.pager = less, which is not known to be harmless". A value may hold a credential. */
static char *state_objection(const struct gate *gate, const struct assessment *assessment)
{
    const char *first = assessment->objections.data;
    AUTO_BUFFER struct buffer masked = {0};
    size_t count = 0;

    if (!assessment->objections.length || text_after(first, "it cannot"))
        return first ? must_copy(first) : NULL;
    FOR_EACH_STRING(each, &assessment->objections)
        count++;
    string_list_add(&masked, first);
    shown_arguments(&masked, gate->audit);

    AUTO_FREE char *more = count > 1 ? must_format(" and %zu more", count - 1) : must_copy("");
    return must_format("it sets %.*s%s%s, which %s not known to be harmless", LONGEST_SETTING,
                       masked.data, masked.length > LONGEST_SETTING + 1 ? "..." : "", more,
                       count > 1 ? "are" : "is");
}

static char *describe_change(const struct gate *gate, const struct proposal *proposal,
                             const struct assessment *assessment)
{
    const struct buffer *objections = &assessment->objections;
    AUTO_BUFFER struct buffer change = {.limit = 6UL * LARGEST_VERSION};
    AUTO_VERSION struct version old = {0};
    bool parsed = objections->length && proposal->guarded.kind >= GUARDED_SETTINGS;

    FOR_EACH_STRING(each, objections)
        parsed &= !text_after(each, "it cannot");
    if (parsed) {
        FOR_EACH_STRING(each, objections) {
            buffer_add_byte(&change, '+');
            text_escape(&change, each);
            buffer_add_byte(&change, '\n');
        }
    } else {
        proposal_find_old(gate->known, proposal, &old);
        version_diff(&change, &(struct comparison){proposal->path,
                                                   mask_format_at(gate->policy, proposal->path),
                                                   &old, .new = &proposal->version});
    }
    if (change.length > LONGEST_CHANGE) {
        size_t rest = change.length - LONGEST_CHANGE;

        buffer_truncate(&change, LONGEST_CHANGE);
        buffer_format(&change, "\n# and %zu more bytes, which are not shown\n", rest);
    }
    return buffer_take(&change);
}

static int put_question(const struct reviewer *reviewer, struct inquiry *inquiry,
                        const struct proposal *proposal, const struct assessment *assessment)
{
    AUTO_FREE char *change = prompt_queue_is_attended()
                                 ? describe_change(reviewer->gate, proposal, assessment)
                                 : must_copy("");
    struct fingerprint key = key_of(proposal->path, &proposal->version);
    AUTO_BUFFER struct buffer pattern = {0};

    policy_path_pattern(inquiry->gate->policy, proposal->path, &pattern);
    if (reviewer->before_asking)
        reviewer->before_asking(reviewer->context);

    const struct proposed proposed = {change, proposal->guarded.reason, key.bytes, sizeof key.bytes,
                                      reviewer->origin};
    return ask(
        inquiry,
        &(struct matter){KIND_WRITE, proposal->path, buffer_text(&pattern), .proposed = &proposed},
        &(struct ruling){VERDICT_ASK, KIND_WRITE, .rule = proposal->guarded.rule});
}

static void give_notice(const struct reviewer *reviewer, const struct proposal *proposal,
                        const char *reason)
{
    const struct thread *writer = reviewer->thread;
    AUTO_FREE char *path = gate_masked(reviewer->gate, proposal->path);
    AUTO_FREE char *shown = denials_shorten(path);
    AUTO_FREE char *line =
        must_format("held a change to %s (%s) by %s; %s", shown, proposal->guarded.rule,
                    path_base_name(proposal->exe), reason);
    AUTO_FREE char *filtered = output_filtered(line);

    if (denials_are_noticed() && tell_process(writer->pid, writer->label, filtered) != TOLD &&
        reviewer->gate->reviews->notices++ < MOST_NOTICES)
        say("%s", filtered);
}

int review(const struct reviewer *reviewer, const struct proposal *proposal)
{
    AS_SUPERVISOR;
    CLEANUP(inquiry_clear)
    struct inquiry inquiry = {reviewer->gate, reviewer->thread,
                              .record = {.op = "review", .path = proposal->path}};
    struct assessment assessment = {0};

    assess(reviewer->gate, proposal, &assessment);
    if (reviewer->only_if_known && !assessment.is_whole) {
        buffer_free(&assessment.objections);
        return FATE_UNKNOWN;
    }
    inquiry.never_asks = is_part_of_install(reviewer->gate->reviews, proposal, &assessment);

    /* The run is shown a rebase's held steps, so they matter only if the rebase outlasts it. */
    bool goes_unnoticed = proposal->guarded.kind == GUARDED_STEPS;
    int result = assessment.grounds ? 0
                 : goes_unnoticed   ? -EACCES
                                    : put_question(reviewer, &inquiry, proposal, &assessment);
    AUTO_FREE char *objection = state_objection(reviewer->gate, &assessment);
    struct conclusion conclusion = {result == 0 ? FATE_LANDS : FATE_HELD,
                                    .approved = result == 0 && !assessment.grounds};
    buffer_free(&assessment.objections);
    if (result < 0 && result != -EACCES)
        return result;

    /* Git takes the failure of its rename well, and a setting that it reports as made must be. */
    if (result < 0 && objection && reviewer->can_refuse && !inquiry.ends_run && !goes_unnoticed &&
        proposal->guarded.kind >= GUARDED_SETTINGS) {
        conclusion = (struct conclusion){FATE_REFUSED, .objection = take_pointer(&objection),
                                         .approval = inquiry.approval};
        remember(reviewer->gate->reviews, proposal, conclusion);
        return FATE_REFUSED;
    }
    remember(reviewer->gate->reviews, proposal, conclusion);
    inquiry.record.rule = proposal->guarded.rule;
    inquiry.record.verdict = result < 0 ? VERDICT_HOLD : NULL;
    inquiry.record.reason = assessment.grounds ?: objection ?: proposal->guarded.reason;
    if (result < 0 && !goes_unnoticed)
        give_notice(reviewer, proposal, inquiry.record.reason);
    result = gate_record(&inquiry, 0);
    return result < 0 ? result : (int)conclusion.fate;
}
