/* The reader's jobs on secrets. */
#include "helpers/secrets/jobs.h"

#include "base/text.h"
#include "helpers/secrets/credentials.h"
#include "helpers/secrets/restore.h"

static bool take_fields(const struct buffer *job, size_t at, struct span *fields, size_t count)
{
    struct field field;

    for (size_t i = 0; i < count; i++) {
        if (!message_next(job, &at, &field))
            return false;
        fields[i] = (struct span){field.data, field.length};
    }
    return true;
}

static void add_secret(struct buffer *reply, const char *file, const struct listing *listing,
                       const struct listed_secret *secret)
{
    const struct listed_setting *setting = &listing->settings[secret->setting];
    struct secret_place place = {secret->form,
                                 (uint32_t)(secret->text.start - file),
                                 (uint32_t)(span_end(secret->text) - file),
                                 (uint32_t)(setting->whole.start - file),
                                 (uint32_t)(span_end(setting->whole) - file),
                                 0};

    place.slack = listing->syntax->keeps_trailing_spaces ? place.setting_start : place.setting_end;
    message_add(reply, &place, sizeof place);
    message_add(reply, setting->name.start ?: "", setting->name.length);
    message_add(reply, secret->host.start ?: "", secret->host.length);
}

void secrets_job_find(const struct buffer *job, size_t at, struct buffer *reply)
{
    struct span fields[3];

    if (!take_fields(job, at, fields, 3))
        return;

    AUTO_LISTING struct listing listing = listing_of(fields[0].start, fields[1], fields[2].start);
    message_add_text(reply, listing.problem ?: "");
    for (size_t i = 0; !listing.problem && i < listing.secret_count; i++)
        add_secret(reply, fields[1].start, &listing, &listing.secrets[i]);
}

void secrets_job_credentials(const struct buffer *job, size_t at, struct buffer *reply)
{
    struct span fields[3];

    if (!take_fields(job, at, fields, 3))
        return;

    AUTO_LISTING struct listing listing = listing_of(fields[0].start, fields[1], NULL);
    AUTO_LISTING struct listing settings = listing_of(fields[0].start, fields[2], NULL);
    message_add_text(reply, listing.problem ?: "");
    if (!listing.problem)
        credentials_list(&listing, settings.problem ? NULL : &settings, fields[1].start, reply);
}

void secrets_job_restore(const struct buffer *job, size_t at, struct buffer *reply)
{
    AUTO_BUFFER struct buffer restored = {0};
    struct span fields[6];

    if (!take_fields(job, at, fields, 6) || fields[3].length != fields[1].length)
        return;

    AUTO_LISTING struct listing real = listing_of(fields[0].start, fields[1], fields[2].start);
    bool only_shown = text_equal(fields[5].start, RESTORE_SHOWN);
    AUTO_FREE char *problem =
        real.problem ? NULL : restore_secrets(&real, fields[3], fields[4], only_shown, &restored);

    message_add_text(reply, real.problem ?: problem ?: "");
    message_add(reply, buffer_text(&restored), problem ? 0 : restored.length);
}
