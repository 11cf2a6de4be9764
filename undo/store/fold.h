/*
 * Which changes a view may count in one line. A run chooses its folders' names, so a name alone
 * folds nothing: the file must also be of a kind that belongs there.
 */
#pragma once

#include "undo/store/changes.h"

/* For changes_list(), once the changes are in order. */
void fold_changes(struct changes *changes);
