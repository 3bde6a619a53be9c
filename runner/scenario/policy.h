/* A trace policy, checked as far as it can be without a kernel. Errors are RUNNER_ERROR_USAGE and
 * say where in the file the cause lies. */
#pragma once

#include "guest/trace/plan.h"
#include "host/trace/value_type.h"
#include "runner/base/location.h"

#define POLICY_MAX_HOOKS 256
#define POLICY_MAX_SELECTORS 32
#define POLICY_MAX_TAGS 16
#define POLICY_MAX_FILTERS 4096
#define POLICY_MAX_VALUES 16384

typedef struct {
    guint index;
    const char *name;    /* that the kernel gives it, in place of @index; or NULL */
    ValueType type;      /* VALUE_UNKNOWN leaves it to the kernel's BTF */
    const char *label;   /* or NULL */
    const char *resolve; /* members to follow, or NULL */
    guint size_arg;      /* of a buffer: in PolicyHook.args, or TRACE_SOURCE_RETURN */
    gboolean reported;   /* FALSE if only a filter names it */
    Location location;   /* with no file if the policy does not spell it out */
} PolicyArg;

/* In the order in which they are applied: the cheapest first. */
typedef enum { FILTER_PID, FILTER_ARG, FILTER_CGROUP, FILTER_BINARY, FILTER_RETURN } FilterSubject;

typedef enum {
    OPERATOR_EQUAL,
    OPERATOR_PREFIX,
    OPERATOR_POSTFIX,
    OPERATOR_MASK,
    OPERATOR_GREATER,
    OPERATOR_LESS,
} FilterOperator;

typedef struct {
    FilterSubject subject;
    FilterOperator operation;
    gboolean negate, follow_forks, in_namespace;
    guint selector;
    guint arg;      /* in PolicyHook.args */
    GArray *values; /* Literal: at least one */
    Literal written_operation;
    Location location;
} PolicyFilter;

typedef enum { HOOK_KPROBE, HOOK_TRACEPOINT, HOOK_RAW_TRACEPOINT } HookKind;

/* A function or a tracepoint, and which of its arguments is the task that it is about. */
typedef struct {
    const char *name; /* a function's may be a glob */
    const char *subsystem;
    PolicyArg task; /* with no location for the running task */
    Location location;
} PolicyPlace;

typedef struct {
    HookKind kind;
    guint number; /* as the policy writes them; a hook on a list becomes one for each function */
    PolicyPlace place;
    PolicyPlace until; /* the tracepoint that ends it; with no name if there is none */
    const char *name;  /* to count it under, or NULL for each function's own */
    const char *regex; /* that the functions of its glob must match too, or NULL */
    char *message;     /* for its events, or NULL */
    char **tags;       /* likewise */
    gboolean syscall, syscall_given;
    gboolean in_scheduler; /* it is a kprobe on one of the scheduler's BPF functions */
    gboolean returns;
    gboolean optional; /* the kernel may lack it */
    PolicyArg args[TRACE_MAX_ARGS], return_arg;
    guint arg_count;
    guint selector_count;
    guint32 silent;  /* a bit for each selector that posts no event */
    GArray *filters; /* PolicyFilter, in order of subject */
    guint64 slower_than_us;
} PolicyHook;

typedef struct {
    char *name;
    GPtrArray *hooks; /* PolicyHook */
    gboolean single_kprobes;
    gboolean flight_recorder, scheduler_calls;
    guint64 buffer_bytes;
    guint max_events;
    struct YamlFile *file; /* which owns the strings; NULL inside a scenario */
} Policy;

/* @what is a path, from @folder unless that is NULL, or the name of a shipped policy. */
Policy *policy_load(const char *what, const char *folder, GError **error);

/* From the YAML @text of a TracingPolicy, its spec, or a list of kprobes. @name stands for the file
 * in messages, and is the default name. */
Policy *policy_parse(const char *name, const char *text, GError **error);
void policy_free(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_free)

gboolean hook_is_glob(const PolicyHook *hook);
gboolean hook_is_paired(const PolicyHook *hook);

/* "a number", "a file". */
const char *value_kind_name(ValueKind kind);

/* Whether @filter compares text when it is applied to a value of @type. */
gboolean filter_is_textual(const PolicyFilter *filter, ValueType type);

/* Checks that the operator and the values of @filter suit @type. */
G_GNUC_WARN_UNUSED_RESULT
gboolean filter_check(const PolicyFilter *filter, ValueType type, GError **error);

static inline const Literal *filter_value(const PolicyFilter *filter, guint index)
{
    return &g_array_index(filter->values, Literal, index);
}

/* Value number @index of a filter that filter_check() has passed, extended to 64 bits. */
guint64 filter_number(const PolicyFilter *filter, guint index);
