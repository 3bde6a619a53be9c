/* What `hunt` and `shrink` show while they work, and at the end. */
#pragma once

#include "runner/hunt/hunt.h"

typedef struct {
    Ui ui;
    gint64 logged_us; /* the hunt's time at the latest line of progress that stays */
} HuntDisplay;

/* The hooks of HuntSettings. @data is a HuntDisplay. They also keep hunt.json up to date. */
void progress_news(const Hunt *hunt, const Finding *finding, void *data);
void progress_tick(const Hunt *hunt, void *data);

void progress_print_summary(const Hunt *hunt);
