#pragma once

#include "host/scx/scx.h"

/* Something of the scheduler's that 6.12 keeps in a variable, and later kernels in *scx_root. */
typedef struct {
    Field member;    /* of struct scx_sched */
    VirtAddr symbol; /* or else this, or else 0 */
} ScxVariable;

typedef struct {
    ScxVariable ops, exit_kind, exit_info, timeout, queue_table, global_queues;
} ScxVariables;

typedef struct {
    Field name, percpu, events;
    Field exit_kind, exit_code, exit_reason, exit_message, exit_dump;
    Field exit_calls, exit_call_count;
    Constant states[4]; /* by ScxState */
    Constant exit_done, exit_error;
} ScxLayout;

struct ScxView {
    Target *target;
    ScxLayout layout;
    ScxVariables variables;
    VirtAddr root, state, attach_count, switching_all; /* variables, each 0 if there is none */
};

/* The current struct scx_sched; 0 if there is none, or if this kernel has no such thing. */
VirtAddr scx_root(const ScxView *view, Reader *reader);

/* Where @variable is now; 0 if it went with the scheduler, or if this kernel lacks it. */
VirtAddr scx_variable_addr(const ScxView *view, Reader *reader, const ScxVariable *variable);

/* The address of the first of two symbols that exists, or 0. @other may be NULL. */
VirtAddr scx_symbol(const Target *target, const char *name, const char *other);
