/* The BPF functions of a sched_ext scheduler: its programs, and the subprograms in each. */
#pragma once

#include "host/bpf/view.h"
#include "host/trace/signature.h"

/* A subprogram has one of these for each program that calls it. */
typedef struct {
    guint32 program_id;
    const Types *types; /* the scheduler's. These and @name belong to the BpfView. */
    const char *name;
    /* The rest is only for a callback. */
    VirtAddr code;
    char *operation;              /* "enqueue" */
    GArray *parameters;           /* TypeMember, in the kernel's types */
    guint32 result;               /* likewise */
    gboolean has_arena_parameter; /* and so the kernel lets nothing be attached to it */
} SchedulerFunction;

/* The SchedulerFunctions of the scheduler that was loaded last. HOST_ERROR_MISSING if there is
 * none. Free with g_array_unref(). */
GArray *scheduler_functions_read(BpfView *view, GError **error);

/* Its parameters are places in a TraceBpfCall. Never NULL. */
Signature *signature_of_scheduler_function(const Types *kernel, const SchedulerFunction *function);
