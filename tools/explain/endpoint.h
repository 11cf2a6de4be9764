/* Puts a connection or a server to the rules. */
#pragma once

#include "tools/explain/explanation.h"

/* Makes the checks of a connection, or a server, at the endpoint that the one word names. */
int explain_endpoint(struct explanation *explanation, enum kind kind, char **words);
