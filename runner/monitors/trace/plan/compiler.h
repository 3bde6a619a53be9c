/* What the files of the policy compiler share. */
#pragma once

#include "host/trace/functions.h"
#include "host/trace/scheduler_functions.h"
#include "host/trace/support.h"
#include "runner/monitors/trace/plan/plan.h"

/* A probe before it has been put beside the others of its site. */
typedef struct {
    TraceSite site;
    TraceProbe probe; /* whose entry is an index among the drafts */
    PlanNote note;
    guint number; /* its own index among them */
} DraftProbe;

typedef struct {
    Plan *plan;
    const Policy *policy;
    const PlanGuest *guest;
    TraceSupport support;
    FunctionIndex *index;                  /* NULL until a kprobe needs it */
    GArray *drafts;                        /* DraftProbe */
    GHashTable *number_sets, *string_sets; /* from a PolicyFilter to its set, plus 1 */
    GHashTable *function_numbers;          /* from a name to its PlanFunction's index, plus 1 */
    guint texts;
} PolicyCompiler;

/* How to fetch the argument that @arg describes, or with @is_result the return value. Free the
 * name in @out with g_free(). Errors are RUNNER_ERROR_USAGE. */
G_GNUC_WARN_UNUSED_RESULT
gboolean signature_bind(const Signature *signature, const Types *types, const PolicyArg *arg,
                        gboolean is_result, Parameter *out, GError **error);

/* Gives @probe those filters of @hook that apply in its role. @types are its sources'. */
G_GNUC_WARN_UNUSED_RESULT
gboolean compiler_add_filters(PolicyCompiler *compiler, const PolicyHook *hook,
                              const ValueType *types, TraceProbe *probe, GError **error);

/* Drafts the probes of the policy's hook number @number. */
G_GNUC_WARN_UNUSED_RESULT
gboolean compiler_add_hook(PolicyCompiler *compiler, guint number, GError **error);

void plan_note_clear(PlanNote *note);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlanNote, plan_note_clear)
