/* Finds the tracepoint that a hook names: a raw one in the BTF, any other in the guest's tracefs.
 */
#include "host/trace/tracepoints.h"
#include "host/base/suggest.h"
#include "runner/monitors/trace/plan/compiler.h"

#define EVENTS_FOLDER "/sys/kernel/tracing/events"

static void explain_absence(Agent *agent, const PolicyPlace *place, GError **error)
{
    g_autofree char *folder = g_build_filename(EVENTS_FOLDER, place->subsystem, NULL);
    g_autoptr(GPtrArray) entries = agent_list(agent, folder, NULL);
    gboolean has_subsystem = entries != NULL;
    if (!entries && !(entries = agent_list(agent, EVENTS_FOLDER, error)))
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(names, ((AgentEntry *)entries->pdata[i])->name);
    const char *name = has_subsystem ? place->name : place->subsystem;
    g_autofree char *hint = suggest_several(name, names);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "the kernel has no %s \"%s\"%s",
                has_subsystem ? "tracepoint" : "subsystem of tracepoints", name, hint);
}

Signature *compiler_describe_tracepoint(const PlanGuest *guest, HookKind kind,
                                        const PolicyPlace *place, GError **error)
{
    if (kind == HOOK_RAW_TRACEPOINT)
        return signature_of_raw_tracepoint(guest->target, place->name, error);
    g_autofree char *path =
        g_build_filename(EVENTS_FOLDER, place->subsystem, place->name, "format", NULL);
    g_autoptr(GError) failure = NULL;
    g_autofree char *format = agent_read_text(guest->agent, path, &failure);
    if (format)
        return signature_of_tracepoint(guest->target->types, place->name, format);
    if (g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED))
        explain_absence(guest->agent, place, error);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}
