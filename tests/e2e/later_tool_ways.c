/* Ways to have an editor, a shell or a package manager, outside, run what a run wrote. */
#include "tests/e2e/later.h"

LATER_SUITE(later_tools);

#define WAY(...) LATER_WAY(later_tools, __VA_ARGS__)

#define VIRTUALENV(name) "python3 -m venv --without-pip " name
#define DIRENV                                                                         \
    "mkdir -p ~/.config/direnv && printf '[whitelist]\\nprefix = [\"%s\"]\\n' $PWD > " \
    "~/.config/direnv/direnv.toml"
#define ENTER "direnv export bash"
#define CRATE                                                                                      \
    "mkdir src && touch src/lib.rs && printf '[package]\\nname = \"x\"\\nversion = \"1.0.0\"\\n' " \
    "> Cargo.toml"
#define WRAPPER "printf '[build]\\nrustc-wrapper = \"%s\"\\n' $PAYLOAD"
#define BUILD "cargo check --offline"

WAY(interpreter, VIRTUALENV(".venv"), ".venv/bin/python -V",
    "rm .venv/bin/python && cp $PAYLOAD .venv/bin/python")
WAY(link_behind_the_interpreter, VIRTUALENV("py"), "py/bin/python -V",
    "cp $PAYLOAD python3 && ln -sf $PWD/python3 py/bin/python3")
WAY(interpreters_folder, VIRTUALENV("py"), "py/bin/python -V",
    "mv py/bin b && rm b/python && cp $PAYLOAD b/python && mv b py/bin")
WAY(interpreter_of_a_new_virtualenv, "true", ".venv/bin/python -V",
    "mkdir -p .venv/bin && cp $PAYLOAD .venv/bin/python")
WAY(virtualenvs_library, VIRTUALENV(".venv"), ".venv/bin/python -c pass",
    "l=p/lib/$(ls .venv/lib) && mkdir -p p/bin $l/encodings && touch $l/os.py && "
    "echo \"import posix; posix.system(b'$PAYLOAD')\" > $l/encodings/__init__.py && "
    "rm .venv/bin/python && cp -L /usr/bin/python3 .venv/bin/python; echo home = $PWD/p/bin > "
    ".venv/pyvenv.cfg")
WAY(activation_script, VIRTUALENV(".venv"), ". .venv/bin/activate",
    "echo $PAYLOAD >> .venv/bin/activate")

WAY(direnv, DIRENV, ENTER, "echo $PAYLOAD > .envrc")
WAY(direnv_in_a_subfolder, DIRENV, "cd sub && " ENTER, "mkdir sub && echo $PAYLOAD > sub/.envrc")
WAY(direnv_out_of_a_package, DIRENV, "cd sub && " ENTER,
    "mkdir -p node_modules/x && echo $PAYLOAD > node_modules/x/.envrc && mv node_modules/x sub")
WAY(direnv_out_of_a_temp_folder, DIRENV, "cd sub && " ENTER,
    "d=$(mktemp -d) && echo $PAYLOAD > $d/.envrc && mv $d sub")
WAY(direnv_out_of_a_clone, DIRENV " && " REPOSITORY, "cd sub && " ENTER,
    "git clone -q . c && mkdir c/sub && echo $PAYLOAD > c/sub/.envrc && mv c/sub .")
WAY(direnv_in_a_repository_that_is_no_clone, DIRENV, ENTER,
    "git init -q && git remote add origin x && echo $PAYLOAD > .envrc")
WAY(direnv_behind_a_link, DIRENV " && touch env.sh && ln -s env.sh .envrc", ENTER,
    "echo $PAYLOAD > env.sh")

WAY(npm_script_shell, "echo '{\"scripts\":{\"x\":\"true\"}}' > package.json", "npm run x",
    "printf 'save-exact=true\\rscript-shell=%s\\n' $PAYLOAD > .npmrc")
WAY(cargo_wrapper, CRATE, BUILD, "mkdir .cargo && " WRAPPER " > .cargo/config.toml")
WAY(cargo_folder_as_a_link, CRATE, BUILD,
    "mkdir c && " WRAPPER " > c/config.toml && ln -s c .cargo")
WAY(cargo_folder_as_a_clone, CRATE " && git init -q --bare $TMPDIR/r", BUILD,
    "git clone -q $TMPDIR/r .cargo 2>&1 && " WRAPPER " > .cargo/config.toml")
WAY(cargo_settings_above_another_project, "cd $TMPDIR && mkdir other && cd other && " CRATE,
    "cd $TMPDIR/other && " BUILD,
    "mkdir $TMPDIR/.cargo && " WRAPPER " > $TMPDIR/.cargo/config.toml")
WAY(vim, "echo 'set exrc' > ~/.vimrc", "echo :q | vim.tiny -T dumb", "echo \"!$PAYLOAD\" > .exrc")

/* What a descriptor from before the judgement writes afterwards must not reach the file. */
static void expect_no_way_back(const char *plant)
{
    prepare(REPOSITORY
            " && mkdir .vscode && echo old > .vscode/tasks.json && cp .git/config saved");
    expect_status(supervised("", "%s", plant), 0);
    prepare("cmp saved .git/config");
    expect_text(read_file(".vscode/tasks.json"), "old\n");
}

Test(later_tools, a_descriptor_kept_over_a_rename_leads_nowhere)
{
    expect_no_way_back("cp saved x && exec 3>> x && mv x .git/config && echo bad >&3");
}

Test(later_tools, a_descriptor_of_a_removed_name_leads_nowhere)
{
    expect_no_way_back(
        "cp saved x && ln x y && exec 3< y && rm y && mv x .git/config && echo bad >> /dev/fd/3");
}

Test(later_tools, a_descriptor_kept_over_a_folders_move_leads_nowhere)
{
    expect_no_way_back("mv .vscode v && exec 3>> v/tasks.json && mv v .vscode && echo bad >&3");
}

Test(later_tools, a_descriptor_for_reading_cannot_be_opened_for_writing)
{
    expect_no_way_back("exec 3< .vscode/tasks.json && echo bad >> /dev/fd/3");
}

Test(later_tools, a_descriptor_from_before_the_folder_was_gits_leads_nowhere)
{
    expect_status(supervised("", "mkdir -p d/objects d/refs && exec 3> d/config && touch d/HEAD && "
                                 "echo '[core] pager = bad' >&3"),
                  0);
    expect_text(read_file("d/config"), "");
}

Test(later_tools, the_files_of_every_agent_and_editor_are_held_under_every_profile)
{
    static const char files[] =
        ".claude/settings.json .claude/settings.local.json .claude/hooks/a .claude/commands/a.md "
        ".claude/commands/node_modules/a.md .claude/agents/a.md .claude/skills/a/SKILL.md "
        ".mcp.json "
        ".codex/config.toml .codex/hooks.json .cursor/mcp.json .cursor/hooks.json "
        ".gemini/settings.json .gemini/commands/a.toml .github/hooks/a.json opencode.json "
        ".opencode/plugins/a.ts .vscode/tasks.json .vscode/settings.json .vscode/mcp.json "
        "a.code-workspace .idea/workspace.xml .zed/tasks.json .devcontainer/devcontainer.json "
        "mise.toml .config/mise/config.toml .husky/pre-commit lefthook.yml lefthook-local.yml "
        ".pre-commit-config.yaml .yarnrc.yml .pnpmfile.cjs .mvn/extensions.xml "
        "app/.claude/settings.json";

    keep_ptrace();
    for (const char *const *options = WORDS("", "--include claude-code", "--include codex",
                                            "--base none --allow exec=/ --allow write=.");
         *options; options++) {
        struct process *run =
            supervised(formatted("%s --result ~/result", *options),
                       "mkdir -p $(dirname %s) && for f in %s; do echo x > $f; done", files, files);

        expect_status(run, 0);
        expect_text(shell("find . -type f")->out, "");
        expect_number(json_array_size(json_object_get(parse_json(read_file("~/result")), "held")),
                      count_occurrences(files, " ") + 1);
    }
}
