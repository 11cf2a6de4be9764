/* The prompt queue where questions wait, and the lines that carry them to other processes. */
#include <criterion/criterion.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/array.h"
#include "supervisor/prompt/decider_protocol.h"
#include "supervisor/prompt/queue.h"
#include "tools/control/question.h"

TestSuite(queue, .timeout = 30);

static const struct answer yes = {CHOICE_ALLOW, .by = "test"};

struct caller {
    pthread_t thread;
    char subject[32];
    bool knows; /* has an answer to recall */
    _Atomic bool arrived;
    int remembered;
    int result;
    struct answer answer;
};

static bool recall(void *context, struct answer *answer)
{
    struct caller *caller = context;

    caller->arrived = true;
    *answer = yes;
    return caller->knows;
}

static void remember(void *context, const struct answer *answer)
{
    (void)answer;
    ((struct caller *)context)->remembered++;
}

static void *ask_now(void *context)
{
    struct caller *caller = context;
    struct question question = {
        .kind = KIND_READ, .subject = caller->subject, .widths = {"a", "b"}, .width_count = 2};

    caller->result = prompt_queue_ask(
        &question, &(struct asker){caller->subject, recall, remember, caller}, &caller->answer);
    return NULL;
}

/* The prompt queue recalls under its lock, so whatever is done next finds the caller waiting. */
static void start_asking(struct caller *caller, int subject)
{
    snprintf(caller->subject, sizeof caller->subject, "/%d", subject);
    cr_assert_eq(pthread_create(&caller->thread, NULL, ask_now, caller), 0);
    while (!caller->arrived)
        poll(NULL, 0, 1);
}

static void expect_answer(struct caller *caller, enum choice choice, const char *by)
{
    pthread_join(caller->thread, NULL);
    cr_assert_eq(caller->result, 0);
    cr_assert_eq(caller->answer.choice, choice);
    cr_assert_str_eq(caller->answer.by, by);
}

static void on_signal(int signal_number)
{
    (void)signal_number;
}

static void interrupt(struct caller *caller)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    do
        pthread_kill(caller->thread, SIGUSR1);
    while (poll(NULL, 0, 1) == 0 && pthread_tryjoin_np(caller->thread, NULL) != 0);
    cr_assert_eq(caller->result, -EINTR);
    cr_assert_eq(caller->remembered, 0);
}

static uint64_t next_id(enum answerer_kind answerer, uint64_t after)
{
    AUTO_QUESTION struct question *question = prompt_queue_next(answerer, after);

    return question ? question->id : 0;
}

static bool rang(int bell)
{
    return eventfd_read(bell, &(eventfd_t){0}) == 0;
}

Test(queue, unattended_it_denies_at_once)
{
    struct caller caller = {0};

    start_asking(&caller, 1);

    expect_answer(&caller, CHOICE_DENY, "nobody");
    cr_assert_eq(caller.remembered, 0);
}

Test(queue, a_recalled_answer_puts_no_question)
{
    struct caller caller = {.knows = true};
    int bell = prompt_queue_attend(ANSWERER_TERMINAL);

    rang(bell);
    start_asking(&caller, 1);

    expect_answer(&caller, CHOICE_ALLOW, "test");
    cr_assert_not(rang(bell));
}

Test(queue, identical_questions_become_one_and_every_asker_remembers_its_answer)
{
    struct caller callers[5] = {0};

    prompt_queue_attend(ANSWERER_TERMINAL);
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        start_asking(&callers[i], 1);
    cr_assert_eq(next_id(ANSWERER_TERMINAL, 1), 0);
    prompt_queue_answer(ANSWERER_TERMINAL, 1, &yes);

    for (size_t i = 0; i < COUNT_OF(callers); i++)
        cr_assert_eq(callers[i].remembered, 1);
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        expect_answer(&callers[i], CHOICE_ALLOW, "test");
}

Test(queue, questions_past_the_limit_are_denied_and_closing_denies_the_rest)
{
    struct caller callers[MOST_QUESTIONS] = {0}, extra = {0}, late = {0};

    prompt_queue_attend(ANSWERER_TERMINAL);
    for (int i = 0; i < MOST_QUESTIONS; i++)
        start_asking(&callers[i], i);
    start_asking(&extra, MOST_QUESTIONS);
    expect_answer(&extra, CHOICE_DENY, "nobody");
    cr_assert(prompt_queue_is_waiting(ANSWERER_TERMINAL, MOST_QUESTIONS));

    prompt_queue_close();
    start_asking(&late, 0);
    expect_answer(&late, CHOICE_DENY, "nobody");
    for (int i = 0; i < MOST_QUESTIONS; i++)
        expect_answer(&callers[i], CHOICE_DENY, "nobody");
}

Test(queue, an_unanswered_question_runs_out_of_time)
{
    struct caller caller = {0};

    prompt_queue_set_patience(20);
    prompt_queue_attend(ANSWERER_TERMINAL);
    start_asking(&caller, 1);

    expect_answer(&caller, CHOICE_DENY, "timeout");
    cr_assert_eq(caller.remembered, 1);
    cr_assert_eq(next_id(ANSWERER_TERMINAL, 0), 0);
}

Test(queue, a_question_is_withdrawn_when_its_last_asker_is_interrupted)
{
    struct caller first = {0}, second = {0};
    int bell = prompt_queue_attend(ANSWERER_TERMINAL);

    start_asking(&first, 1);
    start_asking(&second, 1);
    interrupt(&first);
    cr_assert(prompt_queue_is_waiting(ANSWERER_TERMINAL, 1));

    rang(bell);
    interrupt(&second);
    cr_assert_not(prompt_queue_is_waiting(ANSWERER_TERMINAL, 1));
    cr_assert(rang(bell));
}

Test(queue, only_the_highest_attendant_answers_and_questions_fall_back_when_it_leaves)
{
    struct caller caller = {0};
    int bell = prompt_queue_attend(ANSWERER_TERMINAL);

    start_asking(&caller, 1);
    prompt_queue_attend(ANSWERER_ATTACHED);
    cr_assert_eq(prompt_queue_attend(ANSWERER_ATTACHED), -EBUSY);
    prompt_queue_answer(ANSWERER_TERMINAL, 1, &yes);
    cr_assert_eq(next_id(ANSWERER_TERMINAL, 0), 0);
    cr_assert_eq(next_id(ANSWERER_ATTACHED, 0), 1);

    rang(bell);
    prompt_queue_leave(ANSWERER_ATTACHED);
    cr_assert(rang(bell));
    cr_assert_eq(next_id(ANSWERER_TERMINAL, 0), 1);

    prompt_queue_leave(ANSWERER_TERMINAL);
    expect_answer(&caller, CHOICE_DENY, "nobody");
}

Test(queue, a_width_that_was_not_offered_becomes_the_narrowest)
{
    struct caller caller = {0};

    prompt_queue_attend(ANSWERER_ATTACHED);
    start_asking(&caller, 1);
    prompt_queue_answer(ANSWERER_ATTACHED, 1, &(struct answer){CHOICE_ALLOW, SCOPE_RUN, 2, "test"});

    expect_answer(&caller, CHOICE_ALLOW, "test");
    cr_assert_eq(caller.answer.width, 0);
}

static struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

Test(queue, a_malformed_reply_never_allows)
{
    static const struct {
        const char *line;
        uint64_t id;
    } replies[] = {
        {"allow", 0},
        {"[{\"id\":1,\"answer\":\"allow\"}]", 0},
        {"{\"id\":1,\"answer\":\"allow\",}", 0},
        {"{\"id\":1,\"answer\":\"allow\"} {}", 0},
        {"{\"id\":\"1\",\"answer\":\"allow\"}", 0},
        {"{\"id\":-1,\"answer\":\"allow\"}", 0},
        {"{\"answer\":\"allow\"}", 0},
        {"{\"id\":1,\"answer\":true}", 1},
        {"{\"id\":1,\"answer\":\"allow\",\"scope\":\"ever\"}", 1},
    };

    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct answer answer = {.choice = CHOICE_DENY};
        uint64_t id;

        cr_assert(decider_parse_reply(span_of(replies[i].line), false, &id, &answer), "%s",
                  replies[i].line);
        cr_assert_eq(id, replies[i].id, "%s", replies[i].line);
        cr_assert_eq(answer.choice, CHOICE_DENY);
    }
}

Test(queue, only_an_attacher_can_widen)
{
    AUTO_BUFFER struct buffer line = {0};
    struct answer answer;
    uint64_t id;

    decider_add_reply(&line, 7, &(struct answer){CHOICE_ALLOW, SCOPE_RUN, 2, NULL});

    cr_assert_null(decider_parse_reply(span_of(line.data), true, &id, &answer));
    cr_assert(id == 7 && answer.scope == SCOPE_RUN && answer.width == 2);
    cr_assert_null(decider_parse_reply(span_of(line.data), false, &id, &answer));
    cr_assert_eq(answer.width, 0);
}

Test(queue, a_question_crosses_the_control_socket_on_one_line_with_its_bytes_shown)
{
    struct question sent = {.id = 3,
                            .kind = KIND_WRITE,
                            .subject = "/a\n\xff",
                            .shown = "./a\n\xff",
                            .rule = "flags:1",
                            .argv = (char *[]){"cp", "", NULL},
                            .lineage = "sh > cp",
                            .widths = {"write = a", "write = ."},
                            .width_count = 2,
                            .may_keep = true};
    AUTO_BUFFER struct buffer line = {0};

    control_add_question(&line, &sent);
    AUTO_QUESTION struct question *got =
        control_parse_question((struct span){line.data, line.length - 1});

    cr_assert_eq(strchr(line.data, '\n'), line.data + line.length - 1);
    cr_assert(strstr(line.data, "\"subject_hex\":\"2f610aff\""));
    cr_assert(got->id == 3 && got->kind == KIND_WRITE && got->may_keep && !got->earlier);
    cr_assert_str_eq(got->shown, "./a\\x0a\\xff");
    cr_assert_str_eq(got->widths[1], "write = .");
    cr_assert(got->argv[1] && !got->argv[2]);
}
