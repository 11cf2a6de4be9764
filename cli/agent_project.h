/* The project that the caller of sysgate-sh started in. */
#pragma once

#include "base/error.h"

/* Gives the workspace for this call, which the caller frees. */
int agent_project_find(char **out, struct error *error);
