/* What the dashboard shows, as text that is safe for a terminal. */
#pragma once

#include "runner/commands/debug/debugger.h"

typedef struct {
    const char *name;
    /* Writes a line of headings, then the rows. NULL for a panel that shows a command's output. */
    gboolean (*write)(Debugger *debugger, PsiMetric metric, GString *text, GError **error);
    gboolean shows_end; /* the last lines matter most */
    gboolean is_prose;  /* its lines wrap when it has the whole screen */
} Panel;

#define PANEL_COUNT 9
#define OVERVIEW_PANEL_COUNT 5 /* the first ones share the opening page */

extern const Panel dashboard_panels[PANEL_COUNT];

/* The heading and the rows; what cannot be read is a row that says why. Free with g_strfreev(). */
char **panel_lines(const Panel *panel, Debugger *debugger, PsiMetric metric);
