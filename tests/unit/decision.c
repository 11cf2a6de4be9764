/* The one decision, on facts that are simply stated. */
#include "rules/decision.h"

#include "tests/unit/match_fixture.h"

MATCH_SUITE(decision);

#define DECIDE(...) policy_decide(fixture.policy, &(struct facts){.kind = __VA_ARGS__})
#define NAMES(text) ((struct buffer){.data = (char *)(text), .length = sizeof(text)})
#define HOST(text) .endpoint = {.type = ENDPOINT_NAME, .port = 443, .name = (text)}

static void expect(struct decision decision, enum verdict verdict, const char *rule)
{
    cr_assert(decision.ruling.verdict == verdict && text_equal(decision.ruling.rule, rule),
              "%s by %s, not %s by %s", verdict_name(decision.ruling.verdict), decision.ruling.rule,
              verdict_name(verdict), rule);
}

Test(decision, protection_comes_before_every_rule_and_grant)
{
    RULES("allow write /a");
    struct decision decision = DECIDE(KIND_WRITE, ACT_OPENS, "/a", .protection = "a rules file",
                                      .own = true, .inherited = true);

    expect(decision, DENY, RULE_PROTECTED);
    cr_assert_str_eq(decision.reason, "a rules file");
    expect(DECIDE(KIND_WRITE, .name = "/a"), ALLOW, "user:1");
}

Test(decision, a_name_on_the_way_can_only_make_it_stricter)
{
    RULES("allow read /open", "deny read /shut", "default ask read");
    struct decision decision = DECIDE(KIND_READ, .name = "/open", .aliases = NAMES("/x\0/shut/a"));

    expect(decision, DENY, "user:2");
    cr_assert_str_eq(decision.name, "/shut/a");
    cr_assert_null(decision.reason);
    expect(DECIDE(KIND_READ, .name = "/open", .aliases = NAMES("/x")), ALLOW, "user:1");
    expect(DECIDE(KIND_READ, .name = "/x", .aliases = NAMES("/open")), ASK, "user:3");
}

Test(decision, an_inherited_descriptor_grants_opening_and_no_more)
{
    RULES("deny write /log");
    expect(DECIDE(KIND_WRITE, ACT_OPENS, "/log", .inherited = true), ALLOW, RULE_INHERITED);
    expect(DECIDE(KIND_WRITE, ACT_NAMES, "/log", .inherited = true), DENY, "user:1");
}

Test(decision, an_exemption_sets_aside_the_default_and_no_rule)
{
    RULES("default deny write", "default deny read", "allow write /out/deep",
          "allow write /shut/deep", "deny read /shut");

    expect(DECIDE(KIND_WRITE, ACT_MKDIR, "/out"), ALLOW, "user:3");
    expect(DECIDE(KIND_WRITE, ACT_NAMES, "/out"), DENY, "user:1");
    expect(DECIDE(KIND_WRITE, ACT_MKDIR, "/shut"), DENY, "user:5");
    expect(DECIDE(KIND_WRITE, .name = "/tty", .own = true), ALLOW, RULE_OWN);
    expect(DECIDE(KIND_WRITE, .name = "/shut", .own = true), DENY, "user:5");
    expect(DECIDE(KIND_READ, .name = "/to", .granted_by = "rewrite"), ALLOW, "rewrite");
    expect(DECIDE(KIND_WRITE, .name = "/to", .granted_by = "rewrite"), DENY, "user:1");
    expect(DECIDE(KIND_READ, .name = "/shut", .granted_by = "rewrite"), DENY, "user:5");
}

Test(decision, a_pipe_is_open_only_to_a_run_that_made_it_or_was_given_it)
{
    RULES("default allow read");
    expect(DECIDE(KIND_READ, .name = "pipe:[1]", .nameless = true), DENY, RULE_PROTECTED);
    expect(DECIDE(KIND_READ, .name = "pipe:[1]", .nameless = true, .own = true), ALLOW, RULE_OWN);
    expect(DECIDE(KIND_READ, .name = "pipe:[1]", .nameless = true, .inherited = true), ALLOW,
           RULE_INHERITED);
}

#define STAND_IN(type) .name = "/state/1", .granted_by = "rewrite", .target = (type), .seen = "/a"

Test(decision, only_rules_on_running_apply_to_a_stand_in)
{
    RULES("deny write /a", "deny exec /a", "deny read /state");
    expect(DECIDE(KIND_READ, STAND_IN(TARGET_EMPTY)), ALLOW, "rewrite");
    expect(DECIDE(KIND_WRITE, STAND_IN(TARGET_EMPTY)), DENY, "rewrite");
    expect(DECIDE(KIND_WRITE, ACT_NAMES, STAND_IN(TARGET_SCRATCH)), ALLOW, "rewrite");
    expect(DECIDE(KIND_WRITE, ACT_NAMES, STAND_IN(TARGET_SCRATCH), .top = true), DENY, "rewrite");
    expect(DECIDE(KIND_EXEC, STAND_IN(TARGET_SCRATCH)), DENY, "user:2");
}

Test(decision, only_a_deny_closes_the_runs_own_server)
{
    RULES("ask connect a.test", "deny connect b.test");
    cr_assert(DECIDE(KIND_CONNECT, HOST("a.test")).yields);
    cr_assert_not(DECIDE(KIND_CONNECT, HOST("b.test")).yields);
    expect(DECIDE(KIND_CONNECT, HOST("a.test"), .own = true), ALLOW, RULE_OWN);
    expect(DECIDE(KIND_CONNECT, HOST("b.test"), .own = true), DENY, "user:2");
}

Test(decision, a_rule_on_a_short_name_holds_with_a_search_domain)
{
    RULES("allow connect *.corp.test", "deny connect wiki", "default deny connect");
    struct decision decision =
        DECIDE(KIND_CONNECT, HOST("wiki.corp.test"), .short_names = NAMES("wiki"));

    expect(decision, DENY, "user:2");
    cr_assert_str_eq(decision.name, "wiki");
    expect(DECIDE(KIND_CONNECT, HOST("git.corp.test"), .short_names = NAMES("git")), ALLOW,
           "user:1");
}

Test(decision, a_command_is_named_as_the_rule_named_it)
{
    char *argv[] = {"anything", NULL};

    RULES("deny command sh", "deny command busybox");
    cr_assert_str_eq(DECIDE(KIND_COMMAND, .name = "/dash", .invoked = "/sh", .argv = argv).name,
                     "/sh");
    cr_assert_str_eq(DECIDE(KIND_COMMAND, .name = "/busybox", .invoked = "/ls", .argv = argv).name,
                     "/busybox");
}
