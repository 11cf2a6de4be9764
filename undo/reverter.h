/* The process that carries out --revert-on-failure. See undo/store/revert_protocol.h. */
#pragma once

#include "undo/store/revert_protocol.h"

int reverter_main(void);
