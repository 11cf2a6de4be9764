/* Generalises requests: for a method and a host, a few paths, or else the start that all share. */
#include "audit/mask.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "tools/learn/learner.h"

enum {
    MOST_READS = 3,
    MOST_CHANGES = 8, /* each of which is worth a look */
};

/* Its texts are as request_format() gives them. */
struct request_group {
    char *common; /* what all of them start with, in whole components */
    const char *program;
    struct buffer named; /* a string list */
    size_t count;        /* of those, and then of every request that found no room there */
    size_t most;
};

static char *key_of_port(const char *host, int port)
{
    return must_format("%s:%d", host, port);
}

void requests_note_port(struct learner *learner, const struct need *need)
{
    const struct endpoint *endpoint = &need->endpoint;
    AUTO_BUFFER struct buffer address = {0};
    struct endpoint bare = {.address = endpoint->address, .port = -1};

    endpoint_format(&address, &bare);

    bool local = endpoint->type == ENDPOINT_ADDRESS && address_is_loopback(&bare.address);
    const char *const spellings[] = {endpoint->name, local ? "localhost" : address.data};
    for (size_t i = 0; i < 2; i++) {
        AUTO_FREE char *key = key_of_port(spellings[i] ?: "", endpoint->port);

        learner_slot(learner, &learner->opened, key, strlen(key));
    }
}

bool requests_cover_port(const struct learner *learner, const char *host, int port)
{
    AUTO_FREE char *key = key_of_port(host, port);

    return map_find(&learner->opened, key, strlen(key));
}

static bool ends_component(char byte)
{
    return byte == '/' || byte == '\0';
}

static void keep_common(char *common, const char *other)
{
    size_t end = 0;

    for (size_t i = 0;; i++) {
        if (ends_component(common[i]) && ends_component(other[i]))
            end = i;
        if (!common[i] || common[i] != other[i])
            break;
    }
    common[end] = '\0';
}

void requests_take(struct learner *learner, const struct need *need)
{
    AUTO_BUFFER struct buffer text = {0};

    need_format_request(need, &text);

    /* No later request would have the mask in it. */
    size_t origin = strcspn(text.data, "/");
    const char *mask = strstr(text.data + origin, MASK_TEXT);
    if (mask)
        buffer_truncate(
            &text,
            (size_t)((char *)memrchr(text.data, '/', (size_t)(mask - text.data)) - text.data));

    struct request_group *group = learner_slot(learner, &learner->requests, text.data, origin);
    bool reads = text_equal(need->method, "GET") || text_equal(need->method, "HEAD");
    if (!group || string_list_has(&group->named, text.data))
        return;
    if (!group->common)
        *group =
            (struct request_group){must_copy(text.data), learner_program(learner, need->program),
                                   .most = reads ? MOST_READS : MOST_CHANGES};
    keep_common(group->common, text.data);
    if (group->count++ < group->most)
        string_list_add(&group->named, text.data);
}

static void add_rule(struct learner *learner, const struct request_group *group, const char *text,
                     size_t subjects)
{
    struct buffer pattern = {0};

    request_pattern(&pattern, text);
    learner_add(learner, (struct learned_rule){KIND_REQUEST, buffer_take(&pattern), NULL, NULL,
                                               group->program, subjects, .marks = 0});
}

static bool publish(void *value, void *learner)
{
    const struct request_group *group = value;

    if (group->count > group->most)
        add_rule(learner, group, group->common, group->count);
    else
        FOR_EACH_STRING(text, &group->named)
            add_rule(learner, group, text, 1);
    return true;
}

void requests_begin(struct learner *learner)
{
    learner->requests.value_size = sizeof(struct request_group);
}

void requests_finish(struct learner *learner)
{
    map_sweep(&learner->requests, publish, learner);
}

static bool discard(void *value, void *context)
{
    struct request_group *group = value;

    (void)context;
    free(group->common);
    buffer_free(&group->named);
    return false;
}

void requests_free(struct learner *learner)
{
    map_sweep(&learner->requests, discard, NULL);
    map_free(&learner->requests);
    map_free(&learner->opened);
}
