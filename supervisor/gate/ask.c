/* Puts a question for a call, and turns the answer into its verdict. */
#include "audit/mask.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/detour.h"
#include "base/kernel.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/advice.h"
#include "rules/amend.h"
#include "supervisor/gate/answers.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/shown.h"
#include "supervisor/gate/stacks.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/resolve/lock.h"
#include "supervisor/tracee/ancestry.h"
#include "supervisor/workers/wait.h"

/* A copy of what was objected to, which outlasts the handler that met it. */
struct asking {
    struct inquiry *inquiry;
    struct matter matter;
    struct endpoint endpoint;
    struct ruling ruling;
    char *patterns[MOST_WIDTHS];
    struct question *question;
    struct answer answer;
    bool news, has_random_name;
};

static char *pattern_for(const struct asking *asking, const char *cover)
{
    struct buffer pattern = {0};

    if (asking->matter.kind == KIND_REQUEST)
        request_pattern(&pattern, cover);
    else if (!kind_takes_path(asking->matter.kind))
        return must_copy(cover); /* a domain or a subcommand, which holds no odd character */
    else
        policy_path_pattern(asking->inquiry->gate->policy, cover, &pattern);
    return buffer_take(&pattern);
}

/* A rule that named a denied folder would lift the deny on all that is in it. */
static bool may_widen(const struct asking *asking, const char *cover)
{
    const struct path_subject folder = {.path = cover, .directory = true};

    const struct policy *policy = asking->inquiry->gate->policy;
    enum kind kind = asking->matter.kind;

    return !kind_takes_path(kind) ||
           (policy_judge_path(policy, kind, &folder).verdict != VERDICT_DENY &&
            !policy_judge_path(policy, kind, &(struct path_subject){.path = cover}).cover.mask);
}

static void describe_process(const struct inquiry *inquiry, struct question *question)
{
    AUTO_BUFFER struct buffer text = {0};
    struct ancestry ancestry;

    question->pid = inquiry->thread->pid;
    ancestry_arguments(question->pid, shown_arguments, inquiry->gate->audit, &text);
    question->argv = string_list_words(&text);
    for (char **word = question->argv; *word; word++)
        *word = must_copy(*word);

    buffer_truncate(&text, 0);
    ancestry_read(question->pid, &ancestry);
    ancestry_format(&ancestry, shown_arguments, inquiry->gate->audit, &text);
    question->lineage = must_copy(buffer_text(&text));
    question->earlier = denials_latest(ancestry.pids, ancestry.count);

    const char *stack = stacks_trace_for_question(inquiry);
    question->stack = stack ? must_copy(stack) : NULL;
}

struct question *ask_describe_caller(const struct inquiry *inquiry)
{
    struct question *question = must_allocate(1, sizeof *question);

    describe_process(inquiry, question);
    return question;
}

static void add_advice(const struct asking *asking, struct question *question)
{
    const struct matter *matter = &asking->matter;
    const char *reason = matter->proposed            ? matter->proposed->reason
                         : asking->ruling.by_default ? NULL
                                                     : advice_reason(&asking->ruling);
    const char *warning = matter->kind == KIND_CONNECT ? advice_warning(matter->subject) : NULL;

    if (asking->has_random_name)
        warning = "this name looks random, so a rule on it alone will not hold next time";
    question->reason = reason ? must_copy(reason) : NULL;
    question->warning = warning ? must_copy(warning) : NULL;
}

static void add_section(const struct asking *asking, struct question *question)
{
    const struct inquiry *inquiry = asking->inquiry;
    const struct statement *rule = asking->ruling.statement;

    if (!rule || !rule->under)
        return;
    question->under = gate_masked(inquiry->gate, rule->under);
    question->folder =
        gate_masked(inquiry->gate, answers_folder(inquiry->gate, inquiry->thread, &asking->ruling));
    question->shown_folder = question->folder ? denials_shorten(question->folder) : NULL;
}

static bool may_keep_in(const struct asking *asking, enum source_role file)
{
    const struct matter *matter = &asking->matter;

    return !matter->proposed && amend_is_possible(asking->inquiry->gate->policy, file,
                                                  &asking->ruling, matter->kind, matter->pattern);
}

static char *narrowest_pattern(const struct asking *asking)
{
    const struct matter *matter = &asking->matter;
    const struct policy *policy = asking->inquiry->gate->policy;

    return (asking->has_random_name ? advice_like_names(policy, matter->subject) : NULL)
               ?: must_copy(matter->pattern);
}

static void compose(struct asking *asking)
{
    const struct gate *gate = asking->inquiry->gate;
    const struct matter *matter = &asking->matter;
    const struct proposed *proposed = matter->proposed;
    struct question *question = asking->question = proposed && proposed->origin
                                                       ? question_copy(proposed->origin)
                                                       : ask_describe_caller(asking->inquiry);
    const char *shown = settle_shown(asking->inquiry, matter);
    CLEANUP(covers_clear) struct covers covers;

    question->kind = matter->kind;
    question->subject = gate_masked(gate, shown ? shown : matter->subject);
    question->shown = denials_shorten(question->subject);
    question->rule = must_copy(asking->ruling.rule);
    question->by_default = asking->ruling.by_default;
    question->in_session = gate->answers.file;
    question->may_keep = may_keep_in(asking, SOURCE_PROJECT);
    question->may_keep_everywhere = may_keep_in(asking, SOURCE_USER);
    question->change = proposed ? gate_masked(gate, proposed->change) : NULL;
    asking->has_random_name = matter->kind == KIND_WRITE && !proposed &&
                              advice_is_temp_name(matter->subject) &&
                              access(matter->subject, F_OK) < 0;
    add_advice(asking, question);
    add_section(asking, question);

    answers_covers(matter, &covers);
    for (size_t i = 0; i < covers.count && (i == 0 || may_widen(asking, covers.texts[i])); i++) {
        asking->patterns[i] = i ? pattern_for(asking, covers.texts[i]) : narrowest_pattern(asking);
        if (i && (question->may_keep || question->may_keep_everywhere) &&
            amend_deny_in_the_way(gate->policy, matter->kind, asking->patterns[i]))
            break;

        /* In a pattern a secret is escaped, and would not be recognised. */
        AUTO_FREE char *masked = matter->kind == KIND_REQUEST
                                     ? shown_request(gate->audit, covers.texts[i])
                                     : gate_masked(gate, covers.texts[i]);
        const char *pattern = strstr(masked, MASK_TEXT) ? masked : asking->patterns[i];
        AUTO_FREE char *line =
            must_format("%s = %s", kind_name(matter->kind), shown && !i ? shown : pattern);
        question->widths[question->width_count++] = gate_masked(gate, line);
    }
}

void asking_free(struct asking *asking)
{
    if (!asking)
        return;
    free((char *)asking->matter.subject);
    free((char *)asking->matter.pattern);
    free((char *)asking->endpoint.name);
    for (size_t i = 0; i < MOST_WIDTHS; i++)
        free(asking->patterns[i]);
    if (asking->question)
        question_free(asking->question);
    free(asking);
}

static bool recall(void *context, struct answer *answer)
{
    const struct asking *asking = context;

    *answer = (struct answer){.by = ASKED_EARLIER};
    return answers_recall(&asking->matter, &asking->ruling, asking->inquiry, NULL, &answer->choice);
}

static void remember(void *context, const struct answer *answer)
{
    struct asking *asking = context;
    struct inquiry *inquiry = asking->inquiry;

    /* Somebody may be there to ask next time. */
    if (!text_equal(answer->by, "nobody"))
        asking->news = answers_remember(&asking->matter, &asking->ruling, inquiry,
                                        &inquiry->approval.once, answer);
}

static long wait_in_queue(void *context)
{
    struct asking *asking = context;
    AUTO_FREE char *key = answers_key(&asking->matter, &asking->ruling, asking->inquiry);

    return prompt_queue_ask(asking->question, &(struct asker){key, recall, remember, asking},
                            &asking->answer);
}

static void keep_for_good(const struct asking *asking, const char *scope)
{
    enum source_role file = asking->answer.scope == SCOPE_ALWAYS ? SOURCE_PROJECT : SOURCE_USER;
    size_t width = asking->answer.width < asking->question->width_count ? asking->answer.width : 0;
    struct error error;

    if (asking->matter.proposed)
        say("\"%s\" holds for this run only: it would approve any later content of the file",
            scope);
    else if (asking->has_random_name && text_equal(asking->patterns[width], asking->matter.pattern))
        say("\"%s\" holds for this run only: all of the name looks random", scope);
    else if (amend_rules(asking->inquiry->gate->policy, file, &asking->ruling, asking->matter.kind,
                         asking->patterns[width], &error) < 0)
        say("\"%s\" holds for this run only: %s", scope, error.text);
}

static int conclude(struct asking *asking, int64_t started)
{
    static const char *const choices[] = {"deny", "allow", "kill"};
    static const char *const scopes[] = {"once", "run", "always", "everywhere"};
    struct inquiry *inquiry = asking->inquiry;
    const struct answer *answer = &asking->answer;

    if (!text_equal(answer->by, "nobody"))
        inquiry->approval.by = answer->by;
    if (!text_equal(answer->by, "nobody") && !text_equal(answer->by, ASKED_EARLIER)) {
        inquiry->approval.answer = choices[answer->choice];
        inquiry->approval.scope = scopes[answer->scope];
        inquiry->approval.waited += clock_milliseconds() - started;
    }
    inquiry->ends_run = answer->choice == CHOICE_KILL;
    if (answer->choice != CHOICE_ALLOW)
        return -EACCES;
    if (answer->scope >= SCOPE_ALWAYS && asking->news)
        keep_for_good(asking, scopes[answer->scope]);
    return 0;
}

int gate_ask(struct inquiry *inquiry)
{
    AS_SUPERVISOR;
    struct asking *asking = take_pointer(&inquiry->pending);
    int64_t started = clock_milliseconds();

    compose(asking);
    /* A look-up or a relay is judged outside any call, on a thread that may simply block. */
    int result = (int)(inquiry->thread->tid ? wait_for(inquiry->thread, wait_in_queue, asking)
                                            : wait_in_queue(asking));
    if (result == 0) {
        result = conclude(asking, started);
    } else {
        inquiry->approval.by = "withdrawn";
        inquiry->record.probe = true;
    }
    asking_free(asking);
    return result;
}

int ask(struct inquiry *inquiry, const struct matter *matter, const struct ruling *ruling)
{
    enum choice choice;

    if (answers_recall(matter, ruling, inquiry, &inquiry->approval.once, &choice)) {
        if (!inquiry->approval.by || choice != CHOICE_ALLOW)
            inquiry->approval =
                (struct approval){.by = ASKED_EARLIER, .once = inquiry->approval.once};
        return choice == CHOICE_ALLOW ? 0 : -EACCES;
    }
    if (ruling->quiet || inquiry->probing || inquiry->never_asks || !prompt_queue_is_attended())
        return -EACCES;
    if (inquiry->only_checks)
        return gate_grant(inquiry, RULE_METADATA);

    struct asking *asking = must_allocate(1, sizeof *asking);
    *asking = (struct asking){inquiry,
                              {matter->kind, must_copy(matter->subject), must_copy(matter->pattern),
                               NULL, matter->proposed},
                              .ruling = *ruling};
    if (matter->endpoint) {
        asking->endpoint = *matter->endpoint;
        asking->endpoint.name = matter->endpoint->name ? must_copy(matter->endpoint->name) : NULL;
        asking->matter.endpoint = &asking->endpoint;
    }
    asking_free(inquiry->pending);
    inquiry->pending = asking;

    return inquiry->cannot_wait || names_are_locked() ? DETOUR_ASK : gate_ask(inquiry);
}
