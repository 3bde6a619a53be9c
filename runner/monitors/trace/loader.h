/* A tool of the tracer in the guest, which loads a BPF object and keeps it attached. */
#pragma once

#include "runner/run/view.h"

/* Start it as all zeros. It must outlive the agent's last call. Times are the guest's. */
typedef struct {
    guint32 spawn; /* or 0 */
    gboolean ready, ended;
    int status;
    guint64 load_us, attach_us;
    GString *out, *err;
} TraceLoader;

/* Runs `coldread-loader @tool` on @tool.bpf.o and @plan, in place of any that @loader had. */
G_GNUC_WARN_UNUSED_RESULT
gboolean trace_loader_start(TraceLoader *loader, const RunView *run, const char *tool, GBytes *plan,
                            GError **error);

/* Waits until it is ready or has ended. It has @sites places to attach to. */
G_GNUC_WARN_UNUSED_RESULT
gboolean trace_loader_wait(TraceLoader *loader, const RunView *run, guint sites, GError **error);

/* Takes over the process @spawn, which was ready in the state that the guest was reset to. */
void trace_loader_adopt(TraceLoader *loader, const RunView *run, guint32 spawn);

/* FALSE, with its last words, if it has ended. */
G_GNUC_WARN_UNUSED_RESULT gboolean trace_loader_check(const TraceLoader *loader, GError **error);

void trace_loader_clear(TraceLoader *loader);
