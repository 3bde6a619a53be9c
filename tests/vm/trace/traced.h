/* Runs a shell script in a traced guest, until the script ends. */
#pragma once

#include "tests/support/process.h"

/* $CALLER in the script is the program of caller.c; /usr/bin/cat and /usr/bin/tail are there too.
 * `enter NAME` moves the shell to a cgroup below the workload's root. */
Outcome *run_traced(const char *kernel, const char *policy, const char *script);

/* The same with one @option of `coldread exec`, on the default machine. */
Outcome *run_traced_with(const char *option, const char *kernel, const char *policy,
                         const char *script);

/* The JsonNodes of events.jsonl whose function is @function. */
GPtrArray *events_of(const Outcome *outcome, const char *function);

/* The member of @object at @key, exactly. */
gint64 json_integer(JsonNode *object, const char *key);
