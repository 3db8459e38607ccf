/* The report's table of functions. */
#pragma once

#include "profile/tree.h"

/* Prints the `limit` hottest, or all for 0, with a column for each follower of the event. */
int print_functions(const struct rt_profile *profile, const struct rt_selection *selection,
                    const struct rt_tree *tree, size_t limit);
