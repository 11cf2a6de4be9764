/* Fuzzes the SSH helper. Each input is tried as a request, as known_hosts and as an ssh_config. */
#include <stdint.h>

#include "helpers/message.h"
#include "helpers/ssh/jobs.h"
#include "helpers/ssh/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* Returns how many fields the reply has. */
static size_t try_job(const char *name, const struct field *fields, size_t count)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY, reply = MESSAGE_EMPTY;
    size_t at = 0, replied = 0;

    message_add_text(&job, name);
    for (size_t i = 0; i < count; i++)
        message_add(&job, fields[i].data, fields[i].length);
    ssh_work(&job, &reply);
    for (struct field field; message_next(&reply, &at, &field);)
        replied++;
    if (at != reply.length)
        abort();
    return replied;
}

/* For a binding, what comes after this mark is known_hosts. */
#define MARK "\n--\n"
#define TEXT(text)             \
    {                          \
        text, sizeof(text) - 1 \
    }

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const struct field all = {(const char *)bytes, length}, host = TEXT("good.test");
    const char *mark = memmem(bytes, length, MARK, strlen(MARK));
    const struct field request = {all.data, mark ? (size_t)(mark - all.data) : length};
    const struct field known = {all.data + request.length, length - request.length};
    const struct field session = TEXT("ssssssssssssssssssssssssssssssss");

    if (try_job(JOB_SSH_BIND, (struct field[]){request, known, TEXT("1000"), host, host}, 5) !=
            BIND_FIELD_COUNT ||
        try_job(JOB_SSH_SIGN, (struct field[]){all, session, host}, 3) != SIGN_FIELD_COUNT ||
        try_job(JOB_SSH_KNOWN, (struct field[]){all, host}, 2) != 1 ||
        try_job(JOB_SSH_SETTINGS, (struct field[]){all, host}, 2) % 3 != 1)
        abort();
    return 0;
}
