/* The report's call tree. */
#pragma once

#include "profile/tree.h"

/* Prints the branches that have at least `least_percent` of the weight. */
int print_tree(const struct rt_tree *tree, double least_percent);
