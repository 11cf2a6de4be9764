/* What a mask or a rule on keys makes of one file. */
#include "supervisor/masked/exposure.h"

#include <fcntl.h>
#include <fts.h>

#include "base/memory.h"
#include "base/text.h"
#include "rules/masks.h"
#include "supervisor/gate/facts.h"
#include "supervisor/masked/keys.h"

#define RULE_REMOVED "sysgate:removed"

void exposure_free(struct exposure *exposure)
{
    version_free(&exposure->real);
    sight_free(&exposure->sight);
}

static struct exposure under_cover(const struct gate *gate, struct cover cover, const char *path)
{
    const struct statement *statement = cover.mask ?: cover.keys;

    return (struct exposure){statement, statement ? policy_rule_of(gate->policy, statement) : NULL,
                             .format = cover.mask ? mask_format(cover.mask, path) : NULL,
                             .keys = cover.keys};
}

/* Read as a tool's settings, by a link with such a name, a key would seem to hold no secret. */
static void examine(const struct gate *gate, const char *path, int pin, struct exposure *exposure)
{
    const char *format = exposure->format;

    if (!format || (exposure->keys && !mask_format_hides_all(format)))
        exposure->sight = keys_examine(gate->masks, path, pin);
    if (format && exposure->sight.extent == SIGHT_WHOLE) {
        exposure->sight = masks_examine_file(gate->masks, path, format, pin, &exposure->real);
    } else if (format) {
        exposure->statement = exposure->keys;
        exposure->rule = policy_rule_of(gate->policy, exposure->keys);
        exposure->format = NULL;
    }
}

static bool is_git_include(struct gate *gate, const struct facts *facts)
{
    const struct followed_path *followed = followed_find(gate, facts);

    return followed && followed->role == SETTING_INCLUDE;
}

struct exposure exposure_of(const struct inquiry *inquiry, enum kind kind,
                            struct resolved_path *resolved)
{
    if (!(resolved->missing || resolved_is(resolved, S_IFREG)) || resolved->nameless ||
        resolved->layer == LAYER_OWN)
        return (struct exposure){0};

    struct gate *gate = inquiry->gate;
    AUTO_FACTS struct facts facts = facts_of_path(gate, inquiry->thread, kind, resolved, ACT_OPENS);
    struct decision decision = policy_decide(gate->policy, &facts);
    struct exposure exposure =
        under_cover(gate, decision.ruling.cover, decision.masked_alias ?: facts.name);

    exposure.is_by_link = decision.masked_alias;
    if (resolved->missing)
        return exposure;
    if (!exposure.format && decision.yields && is_git_include(gate, &facts))
        exposure = (struct exposure){
            .rule = RULE_FOLLOWED, .format = MASK_FORMAT_GIT, .keys = exposure.keys};
    /* The folder of a removed file can be moved from under its mask, and the file goes along. */
    if (!exposure.rule && resolved->unlinked && !facts.inherited && !facts.seen &&
        resolved->standing != STANDING_OWN)
        exposure =
            (struct exposure){.rule = RULE_REMOVED, .format = mask_format_by_name(facts.name)};
    if (exposure.format || (exposure.rule && keys_could_be(&resolved->status)))
        examine(gate, facts.name, resolved_pin(resolved), &exposure);
    return exposure;
}

bool exposure_can_be_written(const struct inquiry *inquiry, struct resolved_path *resolved,
                             const struct exposure *exposure)
{
    if (exposure->sight.extent == SIGHT_NONE || exposure->is_by_link || resolved->layer ||
        !exposure->statement)
        return false;

    /* To be let read the real values is no licence to change them. */
    AUTO_EXPOSURE struct exposure reading = exposure_of(inquiry, KIND_READ, resolved);
    return reading.sight.extent != SIGHT_WHOLE || !mask_format_hides_all(exposure->format);
}

bool exposure_is_limited_at(const struct gate *gate, const char *path)
{
    struct ruling ruling =
        policy_judge_path(gate->policy, KIND_READ, &(struct path_subject){.path = path});
    AUTO_EXPOSURE struct exposure exposure = under_cover(gate, ruling.cover, path);

    if (!exposure.rule)
        return false;

    AS_SUPERVISOR;
    AUTO_CLOSE int pin = or_errno(open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (pin != -ENOENT)
        examine(gate, path, pin, &exposure);
    return exposure.sight.extent != SIGHT_WHOLE;
}

/* To open every file for a key would take longer than --fast saves. */
static bool is_worth_a_look(const struct gate *gate, const FTSENT *entry)
{
    struct path_subject subject = {.path = entry->fts_path};

    return entry->fts_level <= 1 || keys_suggested_by(entry->fts_name) ||
           policy_judge_path(gate->policy, KIND_READ, &subject).cover.mask;
}

static bool holds_nothing_covered(const FTSENT *folder)
{
    return text_equal(folder->fts_name, "node_modules") ||
           text_equal(folder->fts_name, "site-packages") ||
           (text_equal(folder->fts_name, "objects") &&
            text_equal(folder->fts_parent->fts_name, ".git"));
}

char *exposure_find_limited(const struct gate *gate, const char *folder)
{
    FTS *tree =
        fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    char *found = tree ? NULL : must_copy(folder);

    for (FTSENT *entry; !found && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && holds_nothing_covered(entry))
            fts_set(tree, entry, FTS_SKIP);
        else if ((entry->fts_info == FTS_F || entry->fts_info == FTS_NSOK) &&
                 is_worth_a_look(gate, entry) && exposure_is_limited_at(gate, entry->fts_path))
            found = must_copy(entry->fts_path);
    }
    if (tree)
        fts_close(tree);
    return found;
}
