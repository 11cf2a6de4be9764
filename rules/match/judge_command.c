/* Verdicts on argument lists, whose words are walked as a path's components are. */
#include "base/path.h"
#include "base/text.h"
#include "rules/match/decide.h"
#include "rules/match/subcommand.h"

static void walk_words(struct trie_walk *walk, const struct trie *trie, const char *name,
                       char *const *arguments)
{
    trie_walk_start(walk, trie);
    trie_walk_word(walk, name);
    for (; *arguments && (walk->reached.count || walk->runs.count); arguments++)
        trie_walk_word(walk, *arguments);
}

/* Each option may be passed over, alone or with the next word, in every way that it can be read. */
static void walk_past_options(struct trie_walk *walk, const struct trie *trie, const char *name,
                              char *const *arguments)
{
    struct node_set before_option = {0};

    trie_walk_start(walk, trie);
    trie_walk_word(walk, name);
    for (bool is_value = false; *arguments; arguments++) {
        unsigned reading = option_reading_of(name, *arguments);
        struct node_set before = walk->reached;

        if (!before.count && !before_option.count && !walk->runs.count)
            break;
        trie_walk_word(walk, *arguments);
        trie_walk_rejoin(walk, &before_option);
        if (reading & OPTION_ALONE)
            trie_walk_rejoin(walk, &before);
        before_option = before;
        before_option.count = reading & OPTION_WITH_VALUE ? before.count : 0;
        /* After the subcommand, the program's own options may mean something else. */
        name = reading || is_value ? name : NULL;
        is_value = reading & OPTION_WITH_VALUE;
    }
}

static bool loosens(const struct match *match, const void *context)
{
    (void)context;
    return statement_loosens(match->entry->statement);
}

static bool tightens(const struct match *match, const void *context)
{
    return !loosens(match, context);
}

/* What tightens matches if any reading does. What loosens needs one that is certain. */
static void add_command(struct matches *matches, const struct policy *policy, const char *name,
                        char *const *arguments)
{
    const struct trie *trie = &policy->tries[FAMILY_COMMAND];
    char *const *subcommand = arguments_after_options(name, arguments);
    struct trie_walk walk;

    walk_past_options(&walk, trie, name, arguments);
    matches_add_hits(matches, policy, &walk, tightens, NULL);
    walk_words(&walk, trie, name, arguments);
    matches_add_hits(matches, policy, &walk, loosens, NULL);
    if (subcommand == arguments)
        return;
    walk_words(&walk, trie, name, subcommand);
    matches_add_hits(matches, policy, &walk, loosens, NULL);
}

/* argv[0] is whatever the caller says it is, so it has no say. */
struct ruling policy_judge_command(const struct policy *policy, const char *program,
                                   const char *invoked, char *const *argv)
{
    char *const *arguments = argv[0] ? argv + 1 : argv;
    struct matches matches;

    matches_start(&matches, KIND_COMMAND);
    add_command(&matches, policy, path_base_name(program), arguments);
    if (!text_equal(path_base_name(program), path_base_name(invoked)))
        add_command(&matches, policy, path_base_name(invoked), arguments);
    return decide(policy, &matches, false);
}
