/* sysgate explain, for the kinds that go by a name: env and syscall. */
#pragma once

#include "tools/explain/explanation.h"

int explain_variable(struct explanation *explanation, enum kind kind, char **words);
/* For a group, the finding is that of its strictest member. */
int explain_signature(struct explanation *explanation, enum kind kind, char **words);
int explain_syscall(struct explanation *explanation, enum kind kind, char **words);
