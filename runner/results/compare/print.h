/* Shows a comparison. Unless @all, the tables leave out the figures that did not clearly move. */
#pragma once

#include <stdio.h>

#include "runner/results/compare/comparison.h"

typedef struct {
    const Comparison *comparison;
    const CompareOptions *options;
    const char *names[SIDE_COUNT];
    gboolean all;
} Printout;

void compare_print_text(const Printout *printout, FILE *stream);
void compare_print_markdown(const Printout *printout, FILE *stream);

/* Always has every figure. */
void compare_print_json(const Printout *printout, FILE *stream);
