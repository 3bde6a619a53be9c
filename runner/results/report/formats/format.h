/* A report format is a file that defines one of these, and a row in report.c. All are written side
 * by side, so that each run is loaded once. */
#pragma once

#include "runner/results/input/detail.h"
#include "runner/results/input/result_set.h"

typedef struct {
    const Detail *detail;
    guint index, count; /* its place in the result set, and the size of that */
    const char *trace;  /* its Perfetto trace, relative to the reports; or NULL */
} ReportRun;

/* Any of the functions may be NULL. */
typedef struct {
    const char *name;
    const char *file;
    void (*begin)(FILE *stream, const ResultSet *results);
    void (*entry)(FILE *stream, const ReportRun *entry);
    void (*end)(FILE *stream, const ResultSet *results);
} Format;

extern const Format junit_format, tap_format, markdown_format, csv_format, html_format;

/* @text as Markdown that shows it literally, on one line and inside a table. */
char *markdown_escape(const char *text);

/* Writes @text so, between two pieces of Markdown. */
void markdown_put(FILE *stream, const char *before, const char *text, const char *after);

/* Writes one run in the JSON trace event format, which Perfetto opens. */
void perfetto_write(FILE *stream, const Detail *detail);
