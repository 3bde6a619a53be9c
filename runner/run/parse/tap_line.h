/* What one line of TAP or KTAP says. */
#pragma once

#include <glib.h>

typedef enum {
    TAP_TEXT, /* a comment, or anything else that a program prints */
    TAP_VERSION,
    TAP_PLAN,
    TAP_RESULT,
    TAP_BAIL_OUT,
    TAP_MALFORMED, /* it can only have been meant as a version or a plan */
} TapLineKind;

typedef enum {
    DIRECTIVE_NONE,
    DIRECTIVE_SKIP,
    DIRECTIVE_TODO,
    DIRECTIVE_XFAIL,
    DIRECTIVE_XPASS,
    DIRECTIVE_ABORT, /* TIMEOUT, ERROR, or an exit code that is not just a failed test's */
} TapDirective;

typedef struct {
    TapLineKind kind;
    const char *text;    /* the line, without a kernel log's time stamp */
    const char *body;    /* what follows the spaces and "#" that show its nesting */
    gboolean in_comment; /* there is a "#" among those */

    gint64 number; /* of a result, or -1; the count of a plan */
    gboolean ok;
    TapDirective directive;
    char *name;    /* of a result; never empty, but NULL if it has none */
    char *comment; /* what follows "#" on a result or a plan, or NULL */
} TapLine;

/* @text is valid UTF-8 with no space at its end, and must outlast @line. */
void tap_line_parse(TapLine *line, const char *text);
void tap_line_clear(TapLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TapLine, tap_line_clear)
