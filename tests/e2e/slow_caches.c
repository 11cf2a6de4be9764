/* Real package managers, with a registry on the test's own loopback. */
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/embed.h"
#include "tests/e2e/caches.h"

ISOLATED_SUITE(slow_caches);

EMBED(registry_script, "tests/fixtures/registry.py");

#define REGISTRY "http://127.0.0.1:4873"
#define ONLINE "--allow connect=127.0.0.1:4873"

struct manager {
    const char *caches; /* as shell words */
    /* Builds from nothing with the packages in $WANTED, and prints their names. It must not use the
     * network if $OFFLINE is set. */
    const char *build;
    const char *options; /* that the tool needs for more than its cache */
    const char *quiet;   /* a rebuild that prints nothing if it finds all up to date; or NULL */
};

static const char *fetched;

/* Read before the harness clears the environment. */
__attribute__((constructor)) static void find_managers(void)
{
    fetched = formatted("%s/managers", getenv("SYSGATE_NPM") ?: "SYSGATE_NPM-is-not-set");
}

static void set_up(void)
{
    setenv("FETCHED", fetched, true);
    setenv("PATH", formatted("%s:%s:%s/node_modules/.bin", getenv("PATH"), fetched, fetched), true);
    setenv("npm_config_registry", REGISTRY "/npm/", true);
    setenv("npm_config_update_notifier", "false", true);
    /* For the sparse index, before cargo 1.68. */
    setenv("RUSTC_BOOTSTRAP", "1", true);
    setenv("CARGO_UNSTABLE_SPARSE_REGISTRY", "true", true);
    write_file("~/registry.py", registry_script);
    wait_for_output(start(.line = "exec python3 ~/registry.py 4873"), "ready");
}

static void expect_build(const struct manager *manager, const char *options, const char *wanted)
{
    setenv("WANTED", wanted, true);
    setenv("OFFLINE", options && !*options ? "--offline" : "", true);

    const char *line = formatted("set -e; %s", manager->build);
    const char *before = survey_of(manager->caches);
    struct process *run =
        options
            ? supervised(formatted("--allow exec=$FETCHED %s %s", options, manager->options ?: ""),
                         "%s", line)
            : shell("%s", line);

    expect_status(run, 0);
    expect_text(run->out, shell("printf '%%s\\n' $WANTED")->out);
    if (options) {
        expect_text(survey_of(manager->caches), before);
        expect_no_record("verdict=deny", "!probe=true", "path=*");
    }
}

static void expect_alternation(const struct manager *manager)
{
    set_up();
    prepare("mkdir ~/earlier");
    expect_number(chdir(absolute("~/earlier")), 0);
    expect_build(manager, NULL, "first");
    expect_number(chdir(folders.workspace), 0);

    expect_build(manager, "", "first");
    expect_build(manager, ONLINE, "first second");
    expect_build(manager, "", "first second");
    expect_build(manager, NULL, "first second");
    if (manager->quiet) {
        expect_run("", manager->quiet, "");
        expect_text(shell("%s", manager->quiet)->out, "");
    }
    expect_build(manager, "", "first second");
}

#define NODE_BUILD(add)                                                       \
    "rm -rf node_modules *lock*; echo {} > package.json;" add " $WANTED >&2;" \
    "for name in $WANTED; do node_modules/.bin/$name; done"

Test(slow_caches, npm)
{
    expect_alternation(
        &(struct manager){"~/.npm", .build = NODE_BUILD("npm install --no-audit $OFFLINE")});
}

Test(slow_caches, npx)
{
    expect_alternation(&(struct manager){
        "~/.npm", .build = "for name in $WANTED; do npx -y $OFFLINE $name; done"});
}

Test(slow_caches, npx_with_no_ptrace)
{
    wrap_sysgate("outer no-ptrace");
    expect_alternation(&(struct manager){
        "~/.npm", .build = "for name in $WANTED; do npx -y $OFFLINE $name; done"});
}

Test(slow_caches, pnpm)
{
    expect_alternation(&(struct manager){"~/.local/share/pnpm/store ~/.cache/pnpm",
                                         .build = NODE_BUILD("pnpm add $OFFLINE")});
}

/* Yarn 1 ignores root's HOME, so the folder that it takes in its place is covered. */
static const char *yarn_cache(void)
{
    if (geteuid())
        return "~/.cache/yarn";
    expect_number(unshare(CLONE_NEWNS), 0);
    expect_number(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
    expect_number(mount("none", "/usr/local/share", "tmpfs", 0, "mode=755"), 0);
    return "/usr/local/share/.cache/yarn";
}

Test(slow_caches, yarn)
{
    expect_alternation(&(struct manager){
        yarn_cache(), .build = NODE_BUILD("yarn add $OFFLINE --registry $npm_config_registry")});
}

Test(slow_caches, bun)
{
    expect_alternation(&(struct manager){
        "~/.bun", .build = NODE_BUILD("$FETCHED/node_modules/@oven/bun-linux-*/bin/bun add")});
}

Test(slow_caches, pip)
{
    write_file("~/.netrc", "machine other.test login me password " SECRET "\n");
    expect_alternation(&(struct manager){
        "~/.cache/pip", .build = "rm -rf lib; for name in $WANTED; do"
                                 " python3 -m pip -q install --disable-pip-version-check "
                                 "--trusted-host 127.0.0.1 --retries 0"
                                 " --target lib " REGISTRY
                                 "/pypi/$name-1-py3-none-any.whl; python3 lib/$name.py; done"});
}

/* uv lists PATH to find Python, and the harness starts that with a private temp folder. */
Test(slow_caches, uv)
{
    expect_alternation(&(struct manager){
        "~/.cache/uv",
        .build =
            "rm -rf .venv; uv -q venv; uv -q pip install $OFFLINE -i " REGISTRY "/pypi $WANTED;"
            "for name in $WANTED; do .venv/bin/python -m $name; done",
        .options = "--allow read=${PATH%%:*}"});
}

Test(slow_caches, cargo)
{
    expect_alternation(&(struct manager){
        "~/.cargo",
        .build =
            "export CARGO_REGISTRIES_TEST_INDEX=sparse+" REGISTRY "/crates/; rm -rf target Cargo.*;"
            "printf '[package]\\nname=\"app\"\\nversion=\"1.0.0\"\\n[dependencies]\\n' > "
            "Cargo.toml; mkdir -p src;"
            "printf '%s={version=\"1\",registry=\"test\"}\\n' $WANTED >> Cargo.toml;"
            "echo \"fn main() { $(printf '%s::tell();' $WANTED) }\" > src/main.rs; cargo run -q "
            "$OFFLINE",
        .quiet = "CARGO_REGISTRIES_TEST_INDEX=sparse+" REGISTRY
                 "/crates/ cargo build --offline 2>&1 | sed /Finished/d"});
}

Test(slow_caches, go)
{
    expect_alternation(
        &(struct manager){"~/go ~/.cache/go-build",
                          .build = "export GOSUMDB=off GOPROXY=" REGISTRY
                                   "/go GOFLAGS=-mod=mod; [ -z $OFFLINE ] || GOPROXY=off;"
                                   "rm -f go.*; (echo module app; printf 'require example.com/%s "
                                   "v1.0.0\\n' $WANTED) > go.mod;"
                                   "(echo package main; printf 'import _ \"example.com/%s\"\\n' "
                                   "$WANTED; echo 'func main() {}') > a.go;"
                                   "go run .; go mod verify >&2"});
}

/* A build extension is fetched like any dependency, and needs no plugin. */
Test(slow_caches, maven)
{
    write_file("~/settings.xml", "<settings><mirrors><mirror><id>test</id><mirrorOf>*</mirrorOf>"
                                 "<url>" REGISTRY "/maven</url></mirror></mirrors></settings>");
    prepare("mkdir -p ~/.m2/repository/org/codehaus/plexus/plexus-utils/1.1 && cd "
            "~/.m2/repository/org/*/*/*/1.1"
            " && cp /usr/share/java/plexus-utils2.jar plexus-utils-1.1.jar");
    expect_alternation(&(struct manager){
        "~/.m2",
        .build = "(echo "
                 "'<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</"
                 "artifactId>"
                 "<version>1</version><build><extensions>'; printf "
                 "'<extension><groupId>example</groupId>"
                 "<artifactId>%s</artifactId><version>1</version></extension>' $WANTED;"
                 "echo '</extensions></build></project>') > pom.xml;"
                 "MAVEN_OPTS=-Duser.home=$HOME mvn -B -q $OFFLINE -s ~/settings.xml validate >&2;"
                 "for name in $WANTED; do jar tf ~/.m2/repository/example/$name/1/*.jar; done",
        .options = "--allow read=~/settings.xml"});
}

Test(slow_caches, gradle)
{
    setenv("GRADLE_USER_HOME", absolute("~/.gradle"), true);
    expect_alternation(&(struct manager){
        "~/.gradle",
        .build = "(echo \"repositories { maven { url = '" REGISTRY
                 "/maven' } }; configurations { wanted }\";"
                 "printf \"dependencies { wanted 'example:%s:1' }\\n\" $WANTED;"
                 "echo 'task tell { doLast { configurations.wanted.each { println "
                 "zipTree(it).singleFile.text } } }')"
                 " > build.gradle; touch settings.gradle; gradle -q --no-daemon $OFFLINE tell"});
}

Test(slow_caches, pnpm_adds_natively_and_supervised_in_turn_and_an_edit_stays_in_the_project)
{
    set_up();
    prepare("echo {} > package.json; for name in a b c; do mkdir $name;"
            " echo '{\"name\": \"'$name'\", \"version\": \"1.0.0\"}' > $name/package.json;"
            " echo // $name > $name/index.js; tar czf $name.tgz $name; done;"
            "mkdir ~/other; cp package.json a.tgz ~/other; cd ~/other; pnpm add ./a.tgz");

    prepare("pnpm add ./a.tgz");
    expect_status(supervised("--allow exec=$FETCHED", "pnpm add ./b.tgz"), 0);
    prepare("pnpm add ./c.tgz");
    expect_run("", "echo planted >> node_modules/a/index.js; cat node_modules/?/index.js",
               "// a\nplanted\n// b\n// c\n");
    expect_text(read_file("~/other/node_modules/a/index.js"), "// a\n");

    prepare("rm -r node_modules; pnpm install; echo planted >> node_modules/a/index.js");
    expect_contains(read_file("~/other/node_modules/a/index.js"), "planted");
}

Test(slow_caches, a_crate_that_a_run_has_changed_is_not_what_another_project_builds)
{
    const char *plant = "echo 'fn main() { std::fs::write(\"'$HOME'/marker\", \"\").unwrap(); }'"
                        " > $(echo ~/.cargo/registry/src/*/first-1.0.0/build.rs)";

    set_up();
    setenv("CARGO_REGISTRIES_TEST_INDEX", "sparse+" REGISTRY "/crates/", true);
    prepare("cd; cargo new other; cd other; echo 'first={version=\"1\",registry=\"test\"}' >> "
            "Cargo.toml; cargo fetch");

    expect_run("", plant, "");
    prepare("cd ~/other; cargo build");
    expect_true(!exists("~/marker"));

    prepare("%s; cd ~/other; cargo clean; cargo build", plant);
    expect_true(exists("~/marker"));
}

Test(slow_caches, ccache_hits_what_the_user_and_the_project_compiled)
{
    write_file("a.c", "int a;\n");
    write_file("b.c", "int b;\n");
    prepare("ccache gcc -c a.c");

    const char *before = survey_of("~/.cache/ccache");
    expect_run("", "ccache gcc -c a.c; ccache gcc -c b.c", "");
    expect_run("",
               "ccache gcc -c b.c; ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ "
               "{ n += $2 } END { print n }'",
               "2\n");
    expect_text(survey_of("~/.cache/ccache"), before);
}

/* Its C library is passed by, as in the builds for musl. */
Test(slow_caches, uv_with_no_preload_library)
{
    expect_alternation(
        &(struct manager){"~/.cache/uv",
                          .build = "unset LD_PRELOAD; rm -rf .venv; uv -q venv;"
                                   "uv -q pip install $OFFLINE -i " REGISTRY "/pypi $WANTED;"
                                   "for name in $WANTED; do .venv/bin/python -m $name; done",
                          .options = "--allow read=${PATH%%:*}"});
}

Test(slow_caches, bunx)
{
    expect_alternation(&(struct manager){
        "~/.bun", .build = "for name in $WANTED; do "
                           "$FETCHED/node_modules/@oven/bun-linux-*/bin/bun x $name; done"});
}

Test(slow_caches, pnpm_12)
{
    setenv("pnpm_config_registry", REGISTRY "/npm/", true);
    setenv("pnpm_config_update_notifier", "false", true);
    setenv("pnpm_config_minimum_release_age", "0", true);
    expect_alternation(
        &(struct manager){"~/.local/share/pnpm/store ~/.cache/pnpm",
                          .build = "rm -rf node_modules *lock*; echo {} > package.json;"
                                   "$FETCHED/node_modules/@pnpm/exe.linux-*/pnpm add $OFFLINE "
                                   "$(printf '%s@1.0.0 ' $WANTED) >&2;"
                                   "for name in $WANTED; do node_modules/.bin/$name; done"});
}
