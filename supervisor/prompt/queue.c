/* The questions that wait, those who wait for each, and those who may answer. */
#include "supervisor/prompt/queue.h"

#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"

enum {
    SEAT_COUNT = ANSWERER_DECIDER + 1,
    NO_SEAT = -1,
    DEFAULT_PATIENCE_MS = 60 * 1000,
};

/* On the stack of the thread that asks. */
struct waiter {
    LIST_ENTRY(waiter) link;
    const struct question *question;
    const struct asker *asker;
    struct ticket *ticket; /* NULL once there is an answer */
    struct answer answer;
    struct timespec deadline;
    sem_t answered; /* not a condition variable, which would sleep on through a signal */
};

struct ticket {
    TAILQ_ENTRY(ticket) link;
    struct question *question;
    LIST_HEAD(, waiter) waiters; /* never empty */
};

struct seat {
    bool taken;
    int bell;
};

static const struct answer by_nobody = {CHOICE_DENY, .by = "nobody"};
static const struct answer by_timeout = {CHOICE_DENY, .by = "timeout"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static TAILQ_HEAD(, ticket) tickets = TAILQ_HEAD_INITIALIZER(tickets);
static size_t ticket_count;
static uint64_t last_id;
static struct seat seats[SEAT_COUNT] = {{.bell = -1}, {.bell = -1}, {.bell = -1}};
static int64_t patience = DEFAULT_PATIENCE_MS;
static bool closed;

static int seat_in_charge(void)
{
    for (int seat = SEAT_COUNT - 1; seat >= 0 && !closed; seat--)
        if (seats[seat].taken)
            return seat;
    return NO_SEAT;
}

static void ring(void)
{
    for (int seat = 0; seat < SEAT_COUNT; seat++)
        if (seats[seat].taken)
            eventfd_write(seats[seat].bell, 1);
}

static struct ticket *find_same(const struct asker *asker)
{
    for (struct ticket *ticket = TAILQ_FIRST(&tickets); ticket; ticket = TAILQ_NEXT(ticket, link))
        if (text_equal(LIST_FIRST(&ticket->waiters)->asker->key, asker->key))
            return ticket;
    return NULL;
}

static struct ticket *find_after(enum answerer_kind answerer, uint64_t after)
{
    struct ticket *ticket = seat_in_charge() == (int)answerer ? TAILQ_FIRST(&tickets) : NULL;

    while (ticket && ticket->question->id <= after)
        ticket = TAILQ_NEXT(ticket, link);
    return ticket;
}

static struct ticket *find_id(enum answerer_kind answerer, uint64_t id)
{
    struct ticket *ticket = find_after(answerer, id - 1);

    return ticket && ticket->question->id == id ? ticket : NULL;
}

static struct ticket *add_ticket(const struct question *question)
{
    if (seat_in_charge() == NO_SEAT || ticket_count == MOST_QUESTIONS)
        return NULL;

    struct ticket *ticket = must_allocate(1, sizeof *ticket);
    ticket->question = question_copy(question);
    ticket->question->id = ++last_id;
    ticket->question->deadline = clock_milliseconds() + patience;
    TAILQ_INSERT_TAIL(&tickets, ticket, link);
    ticket_count++;
    ring();
    return ticket;
}

static void remove_ticket(struct ticket *ticket)
{
    TAILQ_REMOVE(&tickets, ticket, link);
    ticket_count--;
    question_free(ticket->question);
    free(ticket);
    ring();
}

/* The waiters wake at once, but each needs the lock before it can return. */
static void settle(struct ticket *ticket, const struct answer *answer)
{
    for (struct waiter *each = LIST_FIRST(&ticket->waiters); each; each = LIST_NEXT(each, link)) {
        each->answer = *answer;
        if (answer->width >= MIN(ticket->question->width_count, each->question->width_count))
            each->answer.width = 0;
        each->ticket = NULL;
        each->asker->remember(each->asker->context, &each->answer);
        sem_post(&each->answered);
    }
    remove_ticket(ticket);
}

static void seats_changed(void)
{
    if (seat_in_charge() == NO_SEAT) {
        for (struct ticket *next, *ticket = TAILQ_FIRST(&tickets); ticket; ticket = next) {
            next = TAILQ_NEXT(ticket, link);
            settle(ticket, &by_nobody);
        }
    }
    ring();
}

/* False if there is an answer without waiting. */
static bool start_waiting(struct waiter *waiter)
{
    HOLD(&lock);

    if (waiter->asker->recall(waiter->asker->context, &waiter->answer))
        return false;

    struct ticket *ticket = find_same(waiter->asker);
    if (!ticket)
        ticket = add_ticket(waiter->question);
    if (!ticket) {
        waiter->answer = by_nobody;
        return false;
    }

    int64_t deadline = ticket->question->deadline;
    waiter->deadline = (struct timespec){deadline / 1000, deadline % 1000 * 1000000};
    waiter->ticket = ticket;
    sem_init(&waiter->answered, 0, 0);
    LIST_INSERT_HEAD(&ticket->waiters, waiter, link);
    return true;
}

/* An answer that came in the meantime stands, whatever ended the sleep. */
static int stop_waiting(struct waiter *waiter, bool interrupted)
{
    HOLD(&lock);
    struct ticket *ticket = waiter->ticket;

    if (ticket && interrupted) {
        LIST_REMOVE(waiter, link);
        if (LIST_EMPTY(&ticket->waiters))
            remove_ticket(ticket);
    } else if (ticket) {
        settle(ticket, &by_timeout);
    }
    sem_destroy(&waiter->answered);
    return waiter->ticket ? -EINTR : 0;
}

int prompt_queue_ask(const struct question *question, const struct asker *asker,
                     struct answer *answer)
{
    struct waiter waiter = {.question = question, .asker = asker};

    if (start_waiting(&waiter)) {
        int slept = or_errno(sem_clockwait(&waiter.answered, CLOCK_MONOTONIC, &waiter.deadline));
        int result = stop_waiting(&waiter, slept == -EINTR);

        if (result < 0)
            return result;
    }
    *answer = waiter.answer;
    return 0;
}

void prompt_queue_set_patience(int64_t milliseconds)
{
    HOLD(&lock);

    patience = milliseconds;
}

bool prompt_queue_is_attended(void)
{
    HOLD(&lock);

    return seat_in_charge() != NO_SEAT;
}

bool prompt_queue_is_attended_by(enum answerer_kind answerer)
{
    HOLD(&lock);

    return seats[answerer].taken;
}

void prompt_queue_close(void)
{
    HOLD(&lock);

    closed = true;
    seats_changed();
}

int prompt_queue_attend(enum answerer_kind answerer)
{
    HOLD(&lock);
    struct seat *seat = &seats[answerer];

    if (seat->taken)
        return -EBUSY;
    if (seat->bell < 0)
        seat->bell = or_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (seat->bell >= 0) {
        seat->taken = true;
        seats_changed();
    }
    return seat->bell;
}

void prompt_queue_leave(enum answerer_kind answerer)
{
    HOLD(&lock);

    seats[answerer].taken = false;
    seats_changed();
}

struct question *prompt_queue_next(enum answerer_kind answerer, uint64_t after)
{
    HOLD(&lock);
    const struct ticket *ticket = find_after(answerer, after);

    return ticket ? question_copy(ticket->question) : NULL;
}

bool prompt_queue_is_waiting(enum answerer_kind answerer, uint64_t id)
{
    HOLD(&lock);

    return find_id(answerer, id);
}

void prompt_queue_answer(enum answerer_kind answerer, uint64_t id, const struct answer *answer)
{
    HOLD(&lock);
    struct ticket *ticket = find_id(answerer, id);

    if (ticket)
        settle(ticket, answer);
}
