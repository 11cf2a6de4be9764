/* The gate for a call that would destroy what undo cannot save. */
#include "base/memory.h"
#include "supervisor/gate/settle.h"
#include "supervisor/prompt/question.h"

int gate_unsaved(struct inquiry *inquiry, enum kind kind, const char *path, const char *reason)
{
    const struct ruling ruling = {VERDICT_ASK, kind, .rule = RULE_UNSAVED};
    AUTO_BUFFER struct buffer pattern = {0};

    policy_path_pattern(inquiry->gate->policy, path, &pattern);

    int result = settle(
        inquiry, &(struct matter){kind, path, buffer_text(&pattern), .endpoint = NULL}, &ruling);
    inquiry->record.reason = reason;
    if (result < 0) {
        free(inquiry->remedy);
        inquiry->remedy = must_copy("--allow-unsaved");
    }
    return result;
}
