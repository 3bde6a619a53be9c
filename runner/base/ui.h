/* Progress and notes, on standard error. All text is made safe for the terminal. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct {
    gboolean quiet;     /* no progress; notes still appear */
    const char *prefix; /* before each line, to tell runs apart; or NULL */
    /* If set, takes the lines in place of standard error. */
    void (*sink)(const char *line, void *data);
    void *sink_data;
    gboolean status_shown;
} Ui;

/* A stage of the work. On a terminal the next one replaces it; elsewhere it is a line. */
void ui_progress(Ui *ui, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Like ui_progress(), but shown only on a terminal: for what changes many times a second. */
void ui_tick(Ui *ui, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A line that stays. */
void ui_note(Ui *ui, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Removes the progress line, before other output. */
void ui_clear(Ui *ui);

/* ui_progress() as a KernelProgress; @data is a Ui. */
void ui_progress_line(const char *line, void *data);

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARN, STYLE_BAD } Style;

/* The escape sequence that starts @style on @stream; "" off a terminal or under NO_COLOR. */
const char *ui_style(FILE *stream, Style style);

gboolean ui_is_terminal(FILE *stream);
gboolean ui_has_unicode(void);
