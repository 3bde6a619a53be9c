/* The sections of summary.md on what the commands of @cells reported. Each is left out if it has
 * nothing to say. */
#pragma once

#include <glib.h>
#include <stdio.h>

void markdown_put_output(FILE *stream, const GPtrArray *cells);
void markdown_put_subtests(FILE *stream, const GPtrArray *cells);
void markdown_put_figures(FILE *stream, const GPtrArray *cells);
