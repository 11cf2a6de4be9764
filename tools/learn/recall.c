/* Goes through a recorded run: its rules and workspace, its withheld variables, then its calls. */
#include "tools/learn/recall.h"

#include "base/array.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "tools/learn/recall_record.h"

static bool next_variable(struct recall *recall, struct recalled *out)
{
    for (struct span name; scan_next_element(&recall->withheld, &name);) {
        buffer_truncate(&recall->words, 0);
        if (!scan_text(name, &recall->words) || !*buffer_text(&recall->words))
            continue;
        out->verdict = VERDICT_DENY;
        out->needs[out->count++] =
            (struct need){.kind = KIND_ENV, .name = recall->words.data, .program = "the command"};
        return true;
    }
    return false;
}

bool recall_next(struct recall *recall, struct recalled *out)
{
    struct entry entry;

    out->count = 0;
    if (recall->first_pending && next_variable(recall, out))
        return true;
    if (recall->first_pending)
        recall_record(recall, &recall->first, out);
    recall->first_pending = false;
    while (out->count == 0 && traversal_next(&recall->traversal, &entry))
        recall_record(recall, &entry, out);
    return out->count > 0;
}

int recall_conclude(const struct recall *recall)
{
    const char *path = recall->traversal.path;
    int status = traversal_conclude(&recall->traversal);

    if (recall->limited)
        say("the run of %s reached a limit, so its work may not be all there", path);
    return status;
}

static void notice_undo(struct recall *recall)
{
    const char *undone = recall_text(&recall->first, "undoes", &recall->words);

    if (undone)
        say("%s is the log of an undo, which has no calls; the run that it undid is %.20s",
            recall->traversal.path, undone);
}

static void read_old_rules(struct recall *recall)
{
    struct cursor rules = scan_array(entry_get(&recall->first, "rules"));

    for (struct span rule; scan_next_element(&rules, &rule);) {
        struct span section = scan_find(rule, "section");
        bool is_default = scan_is_text(section, "default");
        bool asks = scan_is_text(is_default ? scan_find(rule, "verdict") : section, "ask");

        buffer_truncate(&recall->rule, 0);
        if ((is_default || asks) && scan_text(scan_find(rule, "rule"), &recall->rule))
            *(struct old_rule *)map_add(&recall->old_rules, buffer_text(&recall->rule),
                                        recall->rule.length) =
                (struct old_rule){asks ? VERDICT_ASK : VERDICT_DENY, is_default};
    }
}

static bool had_section(struct recall *recall, const char *command)
{
    struct cursor rules = scan_array(entry_get(&recall->first, "rules"));

    for (struct span rule; scan_next_element(&rules, &rule);) {
        buffer_truncate(&recall->rule, 0);
        if (scan_text(scan_find(rule, "under"), &recall->rule) &&
            strcmp(buffer_text(&recall->rule), command) == 0)
            return true;
    }
    return false;
}

static void notice_new_sections(struct recall *recall, const struct ruleset *ruleset)
{
    for (size_t i = 0; i < ruleset->under_count; i++)
        if (!had_section(recall, ruleset->unders[i].command))
            say("the run had no section under '%s', so its log cannot tell what that would stop; "
                "observe it again with these rules",
                ruleset->unders[i].command);
}

int recall_open(struct recall *recall, const char *run, const struct rule_request *request,
                struct rules *rules, struct error *error)
{
    struct rule_request placed = *request;
    const char *old = NULL;
    int result = traversal_open(&recall->traversal, run, error);

    if (result < 0)
        return result;
    recall->old_rules.value_size = sizeof(struct old_rule);
    recall->interpreters.value_size = sizeof(char *);
    recall->first_pending = traversal_next(&recall->traversal, &recall->first);
    if (recall->first_pending) {
        notice_undo(recall);
        read_old_rules(recall);
        recall->withheld = scan_array(entry_get(&recall->first, "withheld"));
        old = recall_text(&recall->first, "workspace", &recall->path);
    } else {
        recall->first.member_count = 0;
    }
    old = old && old[0] == '/' ? old : NULL;
    if (old && !placed.workspace && need_is_folder(old))
        placed.workspace = old;
    mount_table_load();
    if (!rules->ruleset && (result = view_open(&placed, rules, error)) < 0)
        return result;

    /* The same project, checked out somewhere else. */
    recall->workspace = rules->ruleset->workspace;
    recall->placement.ruleset = rules->ruleset;
    notice_new_sections(recall, rules->ruleset);
    if (old && !path_beneath(old, recall->workspace) && !path_beneath(recall->workspace, old))
        recall->old_workspace = must_copy(old);
    return 0;
}

static bool free_interpreter(void *path, void *context)
{
    (void)context;
    free(*(char **)path);
    return false;
}

void recall_close(struct recall *recall)
{
    struct buffer *buffers[] = {&recall->path,    &recall->to,   &recall->exe,  &recall->host,
                                &recall->address, &recall->rule, &recall->words};

    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    traversal_close(&recall->traversal);
    map_sweep(&recall->interpreters, free_interpreter, NULL);
    map_free(&recall->interpreters);
    map_free(&recall->old_rules);
    map_free(&recall->ports);
    placement_free(&recall->placement);
    free(recall->old_workspace);
    free(recall->argv);
}
