/* What sysgate knows of the programs that run other code. */
#include "supervisor/calls/exec/launchers.h"

#include <fnmatch.h>

#include "base/patterns.h"
#include "base/text.h"

/* clang-format off */
static const char *const interpreters[] = {
    "sh", "ash", "bash", "dash", "ksh", "zsh", "fish",
    "node", "nodejs", "node[0-9]*", "node-[0-9]*", "bun", "deno",
    "python", "python[0-9]*", "pypy*", "perl", "perl[0-9]*", "ruby", "ruby[0-9]*", "php", "php[0-9]*",
    NULL,
};

static const char *const shims[] = {"env", "asdf", "mise", "volta-shim", NULL};

static const char *const hook_variables[] = {
    "LD_*", "GCONV_PATH=*", "GLIBC_TUNABLES=*", "OPENSSL_*",
    "NODE_OPTIONS=*", "NODE_PATH=*", "NODE_REPL_*", "NODE_COMPILE_CACHE=*",
    "BUN_BE_BUN=*", "BUN_OPTIONS=*", "BUN_INSPECT*", "BUN_RUNTIME_*", "DENO_*",
    "PYTHONPATH=*", "PYTHONHOME=*", "PYTHONSTARTUP=*", "PYTHONUSERBASE=*", "PYTHONINSPECT=*",
    "PYTHONWARNINGS=*", "PYTHONPYCACHEPREFIX=*", "PYTHONPLATLIBDIR=*", "PYTHONEXECUTABLE=*",
    "PERL5*", "PERLLIB=*", "RUBYOPT=*", "RUBYLIB=*", "RUBYGEMS_GEMDEPS=*",
    "PHPRC=*", "PHP_INI_SCAN_DIR=*",
    "BASH_ENV=*", "BASH_FUNC_*", "ENV=*", "SHELLOPTS=*", "PS4=*", "ZDOTDIR=*", "FPATH=*",
    "JAVA_TOOL_OPTIONS=*", "_JAVA_OPTIONS=*", "JDK_JAVA_OPTIONS=*", "CLASSPATH=*",
    "HOME=*", "XDG_CONFIG_HOME=*", /* these lead to other settings, which can name code */
    NULL,
};

static const char *const plain_options[] = {
    "--", "--max-old-space-size=*", "--no-warnings*", "--no-deprecation", "--enable-source-maps",
    NULL,
};

/* To the others these letters mean something else, and some take the next word. */
static const char plain_for_python[] = "-[uBEIsS]";

static const char *const settings_readers[] = {"bun", "deno", NULL};
/* clang-format on */

bool launcher_is_interpreter(const char *name)
{
    return matches_any(name, interpreters);
}

bool launcher_is_shim(const char *name)
{
    return matches_any(name, shims);
}

struct operand launcher_operand(char *const *argv)
{
    for (size_t i = 1; argv[i]; i++) {
        const char *word = argv[i];

        if (word[0] != '-')
            return (struct operand){i, text_equal(argv[i - 1], "-m")};
        if (!word[1] || (word[1] != '-' && strchr(word, 'c')))
            break;
    }
    return (struct operand){0};
}

bool launcher_is_hook_variable(const char *variable)
{
    return matches_any(variable, hook_variables);
}

bool launcher_is_hook_option(const char *interpreter, const char *option)
{
    return !matches_any(option, plain_options) &&
           !(text_after(interpreter, "py") && fnmatch(plain_for_python, option, 0) == 0);
}

bool launcher_heeds_folder(const char *interpreter)
{
    return matches_any(interpreter, settings_readers);
}
