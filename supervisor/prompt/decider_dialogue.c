/* The exchange of questions and replies with a process that may do anything, or nothing. */
#include "supervisor/prompt/decider_dialogue.h"

#include <ctype.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"
#include "base/line_reader.h"
#include "supervisor/prompt/decider_protocol.h"

enum {
    FLOOD_PAUSE_MS = 5
};

struct dialogue {
    const struct answering_process *other;
    struct buffer out;
    struct line_reader replies;
    bool refused;                  /* the unfinished line is too long, and has been dealt with */
    uint64_t open[MOST_QUESTIONS]; /* put, and not yet answered */
    size_t open_count;
    uint64_t last_put;
    bool complained;
};

/* Gives the answer to that open question, or to all of them if `id` is 0. */
static void answer_open(struct dialogue *dialogue, uint64_t id, const struct answer *answer)
{
    size_t kept = 0;

    for (size_t i = 0; i < dialogue->open_count; i++) {
        if (!id || dialogue->open[i] == id)
            prompt_queue_answer(dialogue->other->answerer, dialogue->open[i], answer);
        else
            dialogue->open[kept++] = dialogue->open[i];
    }
    dialogue->open_count = kept;
}

static struct span trimmed(struct span line)
{
    while (line.length && isspace((unsigned char)line.start[line.length - 1]))
        line.length--;
    while (line.length && isspace((unsigned char)line.start[0]))
        line = (struct span){line.start + 1, line.length - 1};
    return line;
}

/* A malformed reply that names no question could have been meant for any of them. */
static void take_reply(struct dialogue *dialogue, struct span line)
{
    const struct answering_process *other = dialogue->other;
    struct answer answer = {CHOICE_DENY, .by = other->name};
    uint64_t id;

    if (line.length <= REPLY_LIMIT)
        line = trimmed(line);
    if (!line.length)
        return;

    const char *problem =
        decider_parse_reply(line, other->answerer == ANSWERER_ATTACHED, &id, &answer);
    if (problem && !dialogue->complained) {
        dialogue->complained = true;
        other->complain(&dialogue->out, problem, line);
    }
    answer_open(dialogue, id, &answer);
}

/* A line that is too long is refused as soon as it is, and the rest of it is dropped. */
static void take_replies(struct dialogue *dialogue)
{
    struct span line;

    for (; line_reader_next(&dialogue->replies, &line); dialogue->refused = false)
        if (!dialogue->refused)
            take_reply(dialogue, line);
    line = line_reader_rest(&dialogue->replies);
    if (line.length > REPLY_LIMIT && !dialogue->refused) {
        dialogue->refused = true;
        take_reply(dialogue, line);
    }
}

/* False at the end. The pause keeps a flood from taking the CPU that the run needs. */
static bool receive(struct dialogue *dialogue, int fd)
{
    size_t open_before = dialogue->open_count;
    long length = line_reader_fill(&dialogue->replies, fd, REPLY_LIMIT);

    if (length == -EAGAIN)
        return true;
    if (length <= 0) {
        take_reply(dialogue, line_reader_rest(&dialogue->replies));
        return false;
    }
    take_replies(dialogue);
    if (dialogue->open_count == open_before)
        poll(NULL, 0, FLOOD_PAUSE_MS);
    return true;
}

static void withdraw_stale(struct dialogue *dialogue)
{
    const struct answering_process *other = dialogue->other;
    size_t kept = 0;

    for (size_t i = 0; i < dialogue->open_count; i++) {
        if (prompt_queue_is_waiting(other->answerer, dialogue->open[i]))
            dialogue->open[kept++] = dialogue->open[i];
        else if (other->withdraw)
            other->withdraw(&dialogue->out, dialogue->open[i]);
    }
    dialogue->open_count = kept;
}

/* Returns whether there is something to write. The other questions stay on the prompt queue
 * meanwhile. */
static bool refill(struct dialogue *dialogue)
{
    if (dialogue->out.length)
        return true;
    buffer_truncate(&dialogue->out, 0);
    withdraw_stale(dialogue);

    AUTO_QUESTION struct question *next =
        prompt_queue_next(dialogue->other->answerer, dialogue->last_put);
    if (next && dialogue->open_count < COUNT_OF(dialogue->open)) {
        dialogue->last_put = dialogue->open[dialogue->open_count++] = next->id;
        dialogue->other->put(&dialogue->out, next);
    }
    return dialogue->out.length > 0;
}

/* Returns 0 once all is written. SIGPIPE is blocked, as every signal is in the supervisor. */
static int transmit(struct dialogue *dialogue, int fd)
{
    while (refill(dialogue)) {
        int result = file_write_some(fd, &dialogue->out);

        if (result < 0 || dialogue->out.length)
            return result ?: -EAGAIN;
    }
    return 0;
}

void dialogue_hold(const struct answering_process *other, int bell, int questions, int replies)
{
    struct dialogue dialogue = {.other = other};

    for (bool talking = true; talking;) {
        eventfd_read(bell, &(eventfd_t){0});

        int sent = transmit(&dialogue, questions);
        struct pollfd sources[] = {
            {replies, POLLIN, 0}, {bell, POLLIN, 0}, {sent ? questions : -1, POLLOUT, 0}};
        poll(sources, COUNT_OF(sources), -1);

        /* What it wrote before it closed its input still counts. */
        talking = !sent || sent == -EAGAIN;
        if (sources[0].revents && !receive(&dialogue, replies))
            talking = false;
    }
    buffer_free(&dialogue.out);
    line_reader_free(&dialogue.replies);
}
