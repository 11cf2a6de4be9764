/* Reviews what a draft holds, and then writes it to the real file or holds it for the user. */
#include "supervisor/calls/guarded/draft_review.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/reach.h"
#include "base/text.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/gate/settle.h"
#include "supervisor/resolve/name.h"
#include "supervisor/snapshot/saver.h"
#include "supervisor/workers/pool.h"

static struct fingerprint fingerprint_of(const struct version *version)
{
    AUTO_FREE char *mode = must_format("%o", version->mode);

    return version_fingerprint(version, mode, false);
}

static int settle_as_writer(struct draft *draft, const struct proposal *proposal, enum fate fate)
{
    int result;

    do {
        identity_assume(&draft->writer.identity);
        HOLD_NAMES(HOLD_ALONE);
        result = fate == FATE_LANDS ? landing_claim(proposal->path) : 0;
        if (result == 0)
            result = landing_settle(&draft->author, proposal, fate);
        identity_assume(NULL);
    } while (result == DETOUR_AGAIN);
    return result;
}

/* Returns its fate, if the path that it has been moved to settles that. */
static enum fate judge_new_path(struct draft *draft)
{
    struct proposal *proposal = &draft->proposal;
    struct guarded guarded;
    struct error ignored;
    int result =
        survey_find(draft->author.gate->survey,
                    &(struct survey_query){.subject.path = proposal->path}, &guarded, &ignored);

    if (result < 0 || landing_permit(&draft->author, proposal->path) < 0)
        return FATE_HELD;
    if (!guarded.kind)
        return FATE_LANDS;
    proposal->guarded = guarded;
    return FATE_UNKNOWN;
}

/* The writer has had no error, so a change that cannot keep the secrets has a record of its own. */
static int restore(struct draft *draft, struct version *version)
{
    CLEANUP(inquiry_clear)
    struct inquiry inquiry = {draft->author.gate, &draft->writer,
                              .record = {.op = "review", .path = draft->proposal.path}};
    int result = masking_restore(&inquiry, draft->proposal.path, version);

    if (result < 0)
        gate_record(&inquiry, result);
    return result;
}

int draft_settle(struct draft *draft, void (*before_asking)(void *draft))
{
    const struct reviewer reviewer = {draft->author.gate, &draft->writer, draft->origin,
                                      .before_asking = before_asking, .context = draft};
    struct proposal *proposal = &draft->proposal;
    int result = version_read(draft->file, &proposal->version);
    struct fingerprint print = fingerprint_of(&proposal->version);

    if (result < 0 || (draft->has_landed && memcmp(&print, &draft->landed, sizeof print) == 0))
        return result;

    if (restore(draft, &proposal->version) < 0)
        return 0;

    int fate = draft->has_moved ? (int)judge_new_path(draft) : FATE_UNKNOWN;
    fate = fate ?: (int)review_recall(reviewer.gate->reviews, proposal, NULL);
    fate = fate ?: review(&reviewer, proposal);
    if (fate < 0 || (fate == FATE_LANDS && settle_as_writer(draft, proposal, FATE_LANDS) == 0))
        return MIN(fate, 0);

    /* `chmod +x` will find no file, and a hook that is applied without it would never run. */
    if (proposal->guarded.kind == GUARDED_HOOK &&
        text_after(buffer_text(&proposal->version.bytes), "#!"))
        proposal->version.mode |= (proposal->version.mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2;
    /* The writer has had no error, so what cannot land is held too, rather than lost. */
    return settle_as_writer(draft, proposal, FATE_HELD);
}

bool draft_land_early(struct draft *draft, struct stat *out)
{
    const struct reviewer reviewer = {draft->author.gate, &draft->writer, .only_if_known = true};
    AUTO_VERSION struct version version = {0};
    struct proposal proposal = draft->proposal;
    AS_SUPERVISOR;

    if (pool_step_aside() < 0 || version_read(draft->file, &version) < 0)
        return false;

    struct fingerprint print = fingerprint_of(&version);
    if (!draft->has_landed || memcmp(&print, &draft->landed, sizeof print) != 0) {
        CLEANUP(inquiry_clear)
        struct inquiry unrecorded = {.gate = draft->author.gate, .thread = &draft->writer};

        if (masking_restore(&unrecorded, proposal.path, &version) < 0)
            return false;
        proposal.version = version;
        if (review(&reviewer, &proposal) != FATE_LANDS ||
            settle_as_writer(draft, &proposal, FATE_LANDS) < 0)
            return false;
        draft->has_landed = true;
        draft->landed = print;
    }
    return lstat(proposal.path, out) == 0;
}
