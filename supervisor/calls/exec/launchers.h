/* What sysgate knows of the programs that run other code: interpreters, their shims and their
 * hooks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* These take a base name. */
bool launcher_is_interpreter(const char *name);
/* It only finds an interpreter and becomes that, as env does. */
bool launcher_is_shim(const char *name);

/* What an interpreter is told to run. */
struct operand {
    size_t index;   /* in argv; 0 if it runs text from the command line or its input */
    bool is_module; /* as after python's -m; else it names a file */
};

struct operand launcher_operand(char *const *argv);

/* Whether NAME=VALUE, or an interpreter's option, could make a program load other code. */
bool launcher_is_hook_variable(const char *variable);
bool launcher_is_hook_option(const char *interpreter, const char *option);
/* Whether a file in its working folder could, as bunfig.toml can. */
bool launcher_heeds_folder(const char *interpreter);
