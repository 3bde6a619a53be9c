/* When runs were made, and on which release of their kernel. A resumed matrix or a merged report
 * can mix days, and a name such as debian:6.18 can mean another release each day. */
#pragma once

#include "runner/results/input/cell.h"

/* "2026-01-31 03:00:00 UTC", or "" if it is not known. Free with g_free(). */
char *provenance_started(const Cell *cell);

/* A line for each kernel and release among @cells: "debian:6.18 is 6.18.15: 4 runs, started
 * ... to ...". Free with g_strfreev(). */
char **provenance_by_kernel(const GPtrArray *cells);

/* "started ... on 6.18.15", the cell's notes and its commands' figures, each as a line. Free with
 * g_free(). */
char *provenance_and_notes(const Cell *cell);
