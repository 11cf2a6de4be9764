/* The answers given so far in a run, and what each covers. */
#include "supervisor/gate/answers.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/match/subcommand.h"
#include "supervisor/gate/answer_file.h"

enum {
    MOST_ANSWERS = 16384,
    MOST_BYTES = 4 << 20,
    FOLDERS_UP = 2,
    /* One request to a host makes several look-ups and connections, and "once" covers them all. */
    REQUEST_MILLISECONDS = 30000,
};

struct memory {
    enum choice choice;
    int64_t expires; /* 0 for never */
};

static bool is_path(const struct matter *matter)
{
    return !matter->endpoint && matter->kind != KIND_COMMAND;
}

static bool is_internet(const struct matter *matter)
{
    return matter->endpoint &&
           (matter->endpoint->type == ENDPOINT_NAME || matter->endpoint->type == ENDPOINT_ADDRESS);
}

static const char *host_of(const struct matter *matter)
{
    return is_internet(matter) ? matter->endpoint->name : NULL;
}

/* The caller frees it. */
static char *subcommand_of(const struct matter *matter)
{
    return matter->kind == KIND_COMMAND ? subcommand_pattern(matter->subject) : NULL;
}

void answers_covers(const struct matter *matter, struct covers *covers)
{
    const char *domain = host_of(matter) ? strchr(host_of(matter), '.') : NULL;
    char *subcommand = subcommand_of(matter);

    *covers = (struct covers){{must_copy(matter->subject), subcommand}, subcommand ? 2 : 1};
    if (domain && strchr(domain + 1, '.'))
        covers->texts[covers->count++] = must_format("*%s", domain);
    while (is_path(matter) && covers->count <= FOLDERS_UP) {
        const char *path = covers->texts[covers->count - 1];
        size_t length = strlen(path);

        while (length && path[length - 1] == '/') /* a request's may end so */
            length--;
        while (length && path[length - 1] != '/')
            length--;
        if (length <= 1)
            break;
        covers->texts[covers->count++] = must_copy_bytes(path, length - 1);
    }
}

void covers_clear(struct covers *covers)
{
    while (covers->count)
        free(covers->texts[--covers->count]);
}

struct answer_search {
    struct gate *gate;
    const struct matter *matter;
    const struct ruling *ruling;
    const struct thread *caller;
};

const char *answers_folder(const struct gate *gate, const struct thread *caller,
                           const struct ruling *ruling)
{
    const char *command = ruling->statement ? ruling->statement->under : NULL;

    return command ? label_folder(caller->label, ruleset_under_index(gate->ruleset, command))
                   : NULL;
}

static void add_part(struct buffer *key, const char *name, const char *text)
{
    if (text)
        buffer_format(key, " %s %zu %s", name, strlen(text), text);
}

/*
 * An answer holds only against the rule that asked, so allowing a folder leaves other asks in it;
 * and only for processes that are under the same as the one that it was given to. If a
 * section asked, they must have come under it in the same folder too, as one package's scripts do.
 * Rules and sections go by their text, since another run of the session may number them otherwise.
 */
static char *key_of(enum kind kind, const struct answer_search *search, pid_t pid, const char *text,
                    size_t length)
{
    const struct ruleset *ruleset = search->gate->ruleset;
    const struct ruling *ruling = search->ruling;
    const struct statement *rule = ruling->by_default ? NULL : ruling->statement;
    uint64_t under = label_under(search->caller->label);
    struct buffer key = {0};

    buffer_format(&key, "%d %d", kind, pid);
    for (size_t i = 0; i < ruleset->under_count; i++)
        if (under >> i & 1)
            add_part(&key, "under", ruleset->unders[i].command);
    add_part(&key, "in", answers_folder(search->gate, search->caller, ruling));
    if (rule && rule->pattern) {
        buffer_format(&key, " %x", rule->marks);
        add_part(&key, kind_name(rule->kind), rule->pattern);
        add_part(&key, "section", rule->under);
    } else if (!ruling->by_default) {
        add_part(&key, "rule", ruling->rule);
    }
    buffer_format(&key, "\n%.*s", (int)length, text);
    return buffer_take(&key);
}

char *answers_key(const struct matter *matter, const struct ruling *ruling,
                  const struct inquiry *inquiry)
{
    const struct proposed *proposed = matter->proposed;
    AUTO_BUFFER struct buffer text = {0};

    /* To see one change to a file is not to have seen another. */
    buffer_add_text(&text, matter->subject);
    for (size_t i = 0; proposed && i < proposed->fingerprint_size; i++)
        buffer_format(&text, " %02x", ((const uint8_t *)proposed->fingerprint)[i]);
    return key_of(matter->kind,
                  &(struct answer_search){inquiry->gate, matter, ruling, inquiry->thread}, 0,
                  buffer_text(&text), text.length);
}

static const struct memory *find(const struct answer_search *search, pid_t pid, const char *text,
                                 size_t length)
{
    AUTO_FREE char *key = key_of(search->matter->kind, search, pid, text, length);
    struct memory *memory = map_find(&search->gate->answers.memories, key, strlen(key));
    int64_t now = clock_milliseconds();

    if (!memory || !memory->expires)
        return memory;
    if (memory->expires < now)
        return NULL;
    memory->expires = now + REQUEST_MILLISECONDS;
    return memory;
}

static const struct memory *find_exact(const struct answer_search *search, const char *text)
{
    const struct memory *memory = find(search, search->caller->pid, text, strlen(text));

    return memory ? memory : find(search, 0, text, strlen(text));
}

static bool allows(const struct answer_search *search, const char *text, size_t length)
{
    const struct memory *memory = find(search, 0, text, length);

    return memory && memory->choice == CHOICE_ALLOW;
}

static bool is_covered(const struct answer_search *search)
{
    const struct matter *matter = search->matter;
    const struct endpoint *endpoint = matter->endpoint;
    AUTO_FREE char *subcommand = subcommand_of(matter);

    if (subcommand)
        return allows(search, subcommand, strlen(subcommand));
    for (const char *slash = matter->subject;
         is_path(matter) && *slash && (slash = strchr(slash + 1, '/'));)
        if (allows(search, matter->subject, (size_t)(slash - matter->subject)))
            return true;

    /* As in a rule, a wildcard never reaches this machine or its link. */
    if (endpoint && endpoint->type == ENDPOINT_ADDRESS &&
        (address_is_loopback(&endpoint->address) || address_is_link_local(&endpoint->address)))
        return false;
    for (const char *dot = host_of(matter); dot && *dot && (dot = strchr(dot + 1, '.'));) {
        AUTO_FREE char *wildcard = must_format("*%s", dot);

        if (allows(search, wildcard, strlen(wildcard)))
            return true;
    }
    return false;
}

static bool holds(const struct buffer *once, const char *key)
{
    if (!once)
        return false;
    FOR_EACH_STRING(each, once)
        if (text_equal(each, key))
            return true;
    return false;
}

/* With the lock held. */
static bool keep(struct answers *answers, const char *key, const struct memory *memory)
{
    struct map *memories = &answers->memories;
    const struct memory *known = map_find(memories, key, strlen(key));
    bool news = !known || known->choice != memory->choice;

    /* Past the cap the question is simply asked again. */
    if (known || (memories->count < MOST_ANSWERS && answers->bytes < MOST_BYTES)) {
        answers->bytes += known ? 0 : strlen(key);
        memories->value_size = sizeof *memory;
        *(struct memory *)map_add(memories, key, strlen(key)) = *memory;
    }
    return news;
}

static void keep_shared(const char *key, bool allowed, void *answers)
{
    keep(answers, key, &(struct memory){.choice = allowed ? CHOICE_ALLOW : CHOICE_DENY});
}

bool answers_recall(const struct matter *matter, const struct ruling *ruling,
                    const struct inquiry *inquiry, const struct buffer *once, enum choice *choice)
{
    HOLD(&inquiry->gate->answers.lock);
    const struct answer_search search = {inquiry->gate, matter, ruling, inquiry->thread};

    if (search.gate->answers.file)
        answer_file_read(search.gate->answers.file, keep_shared, &search.gate->answers);
    if (search.gate->answers.memories.count == 0 && !(once && once->length))
        return false;

    AUTO_FREE char *key = answers_key(matter, ruling, inquiry);
    const struct memory *memory = find_exact(&search, matter->subject);
    if (!memory && host_of(matter))
        memory = find_exact(&search, host_of(matter));

    bool allowed =
        holds(once, key) || (memory && memory->choice == CHOICE_ALLOW) || is_covered(&search);
    *choice = allowed ? CHOICE_ALLOW : CHOICE_DENY;
    return allowed || memory;
}

static bool remember_kind(enum kind kind, const struct answer_search *search, const char *text,
                          struct buffer *once, const struct answer *answer)
{
    const struct matter *matter = search->matter;
    bool allowed = answer->choice == CHOICE_ALLOW, brief = allowed && answer->scope == SCOPE_ONCE;
    /* A script is read by its interpreter, in a later call of the same process. */
    bool request =
        brief && (is_internet(matter) || (matter->kind == KIND_EXEC && kind == KIND_READ));
    AUTO_FREE char *key =
        key_of(kind, search, request ? search->caller->pid : 0, text, strlen(text));

    if (brief && !request) {
        string_list_add(once, key);
        return true;
    }

    struct answers *answers = &search->gate->answers;
    HOLD(&answers->lock);
    if (answers->file && answer->scope >= SCOPE_RUN && answer->choice != CHOICE_KILL)
        answer_file_add(answers->file, key, allowed);
    return keep(answers, key,
                &(struct memory){allowed ? CHOICE_ALLOW : CHOICE_DENY,
                                 request ? clock_milliseconds() + REQUEST_MILLISECONDS : 0});
}

bool answers_remember(const struct matter *matter, const struct ruling *ruling,
                      const struct inquiry *inquiry, struct buffer *once,
                      const struct answer *answer)
{
    const struct answer_search search = {inquiry->gate, matter, ruling, inquiry->thread};
    bool allowed = answer->choice == CHOICE_ALLOW;
    CLEANUP(covers_clear) struct covers covers;

    answers_covers(matter, &covers);
    const char *text =
        covers.texts[allowed && answer->scope != SCOPE_ONCE && answer->width < covers.count
                         ? answer->width
                         : 0];
    if (allowed && (matter->kind == KIND_WRITE || matter->kind == KIND_EXEC))
        remember_kind(KIND_READ, &search, text, once, answer);
    return remember_kind(matter->kind, &search, text, once, answer);
}
