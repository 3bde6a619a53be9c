#pragma once

#include "runner/monitors/trace/plan/plan.h"
#include "runner/run/view.h"

/* The guest's loader. Start it as all zeros. Times are the guest's. */
typedef struct {
    gboolean ready, ended;
    int status;
    guint64 load_us, attach_us;
    GString *out, *err;
} TraceLoader;

/* Sends @plan to the guest and waits until it is attached. Takes the sites that the kernel refuses
 * off @plan. @loader must outlive the agent's last call. */
G_GNUC_WARN_UNUSED_RESULT
gboolean trace_attach(const RunView *run, Plan *plan, TraceLoader *loader, GError **error);
void trace_loader_clear(TraceLoader *loader);
