/* What the loader makes of the reader's list of an untrusted file. */
#include "base/array.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "helpers/settings/rules_file.h"
#include "tests/unit/load_fixture.h"

TestSuite(load_untrusted, .init = load_set_up, .fini = load_tear_down);

/* Added to the true list, if it has a type. */
static struct forged_line {
    char type;
    uint32_t number;
    const char *name, *text;
} forged;

/* This program cannot be started as the reader, so for all unit tests its work is done here. */
int reader_request(const struct buffer *job, object_opener *open_object, void *context,
                   struct buffer *reply)
{
    struct field kind, file;
    size_t at = 0;

    (void)open_object, (void)context;
    if (!message_next(job, &at, &kind) || !text_equal(kind.data, JOB_RULES) ||
        !message_next(job, &at, &file))
        return -ENOSYS;
    rules_file_list(file, reply);
    if (forged.type) {
        message_add(reply, &forged.type, 1);
        message_add(reply, &forged.number, sizeof forged.number);
        message_add_text(reply, forged.name);
        if (forged.text)
            message_add_text(reply, forged.text);
    }
    return reply->overflowed ? -EMSGSIZE : 0;
}

void reader_dismiss(void)
{
}

Test(load_untrusted, a_list_that_no_file_could_give_loads_nothing)
{
    static const struct forged_line malformed[] = {
        {'x', 3, "read", "b"},
        {LINE_VALUE, 0, "read", "b"},
        {LINE_VALUE, 999, "read", "b"},
        {LINE_VALUE, 3, "read", NULL},
        {LINE_VALUE, 3, "read", ""},
        {LINE_VALUE, 3, "", "b"},
        {LINE_VALUE, 3, "read", "b\n[allow]"},
        {LINE_VALUE, 3, "read.quiet.quiet.quiet.quiet.quiet.quiet.quiet.quiet", "b"},
        {LINE_HEADER, 3, "", ""},
        {LINE_HEADER, 3, "deny", "under a\rb"},
    };

    put_file("sysgate.ini", "[deny]\nread = a\n");
    forged = (struct forged_line){LINE_VALUE, 3, "read", "b"};
    expect_rules(load_with("workspace", "."),
                 "sysgate.ini:2 deny read a\nsysgate.ini:3 deny read b\n");
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        forged = malformed[i];
        expect_refusal(load_with("workspace", "."), "its answer was malformed");
    }
}

Test(load_untrusted, the_longest_true_list_is_within_the_cap)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_format(&text, "[allow]\n%048d = a", 0);
    for (int i = 0; i < 10000; i++)
        buffer_add_text(&text, "\n a");
    buffer_add_text(&text, "\n[deny]\nread = a");
    put_file("sysgate.ini", text.data);
    expect_rules(load_with("workspace", "."), "sysgate.ini:10004 deny read a\n");
}
