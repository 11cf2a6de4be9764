/* The gate for other programs' files in temp folders. */
#include "supervisor/gate/settle.h"
#include "supervisor/resolve/temp.h"

/* So that `learn` and `check --replay` judge the record as the run did. */
void settle_note_foreign(struct inquiry *inquiry, const struct resolved_path *resolved)
{
    struct record *record = &inquiry->record;

    if (record->to == resolved_text(resolved))
        record->to_foreign = true;
    else if (record->path == resolved_text(resolved))
        record->foreign = true;
}

struct departure {
    struct inquiry *inquiry;
    int objection;
};

static int judge_passenger(const char *path, void *context)
{
    struct departure *departure = context;
    struct ruling ruling = policy_judge_path(departure->inquiry->gate->policy, KIND_WRITE,
                                             &(struct path_subject){.path = path, .foreign = true});

    return departure->objection = settle_path(departure->inquiry, KIND_WRITE, path, &ruling);
}

int settle_temp_contents(struct inquiry *inquiry, const struct resolved_path *folder)
{
    struct departure departure = {inquiry, 0};

    if (folder->standing != STANDING_OWN || !resolved_is(folder, S_IFDIR) ||
        policy_judge_path(inquiry->gate->policy, KIND_WRITE,
                          &(struct path_subject){resolved_text(folder), true, .foreign = true})
                .verdict == VERDICT_ALLOW ||
        temp_each_foreign(inquiry->gate->files.temp, folder, judge_passenger, &departure) == 0)
        return 0;
    if (departure.objection || inquiry->gate->observing)
        return departure.objection;
    return gate_refuse(inquiry, EACCES, RULE_REFUSED,
                       "part of it cannot be looked through for other programs' files");
}
