#include "tests/vm/trace/traced.h"

Outcome *run_traced_with(const char *option, const char *kernel, const char *policy,
                         const char *script)
{
    static guint count;
    char *folder = test_path(test_format("traced-%u", ++count));
    const char *caller = test_build_path("tests/vm/trace-caller");
    const char *prelude = "set -e; enter() { mkdir -p /sys/fs/cgroup/workload/$1; "
                          "echo 0 > /sys/fs/cgroup/workload/$1/cgroup.procs; }; ";
    Outcome *outcome =
        coldread("exec", "-k", kernel, option, "-o", folder, "--trace",
                 test_write(test_format("policy-%u.yaml", count), policy), "--include", caller,
                 "--include", "/usr/bin/cat", "--include", "/usr/bin/tail", "--include",
                 test_path("."), "-e", test_format("CALLER=%s", caller), "--", "/bin/busybox", "sh",
                 "-c", test_format("%s%s", prelude, script));
    assert_status(outcome, 0);
    outcome->folder = folder;
    outcome->result = json_load(test_format("%s/result.json", folder));
    return outcome;
}

Outcome *run_traced(const char *kernel, const char *policy, const char *script)
{
    return run_traced_with("--cpus=2", kernel, policy, script);
}

GPtrArray *events_of(const Outcome *outcome, const char *function)
{
    GPtrArray *events = test_keep(g_ptr_array_new());
    const char *member = test_format("\"%s\"", function);
    g_auto(GStrv) lines = g_strsplit(outcome_file(outcome, "events.jsonl"), "\n", -1);
    for (char **line = lines; *line; line++) {
        JsonNode *event = strstr(*line, member) ? json_parse(*line) : NULL;
        if (event && g_str_equal(json_text(event, "function"), function))
            g_ptr_array_add(events, event);
    }
    return events;
}

gint64 json_integer(JsonNode *object, const char *key)
{
    JsonNode *member = json_find(object, "%s", key);
    ck_assert_msg(member && JSON_NODE_HOLDS_VALUE(member), "\"%s\" is not a number", key);
    return json_node_get_int(member);
}
