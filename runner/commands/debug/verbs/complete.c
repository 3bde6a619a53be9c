/* What the last word of a command line could become. */
#include "runner/commands/debug/pressure.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/debug/verbs/words.h"
#include "runner/inspect/bpf/map_index.h"

/* Adds candidates for the word that begins with @prefix; they need not match it. */
typedef void (*Candidates)(Debugger *debugger, const char *prefix, GStrvBuilder *words);

static void add_commands(Debugger *debugger, const char *prefix, GStrvBuilder *words)
{
    g_autoptr(GPtrArray) names = commands_names(debugger);
    /* print/x would keep "print" from ever being the one match. */
    for (guint i = 0; i < names->len; i++)
        if (!strchr(names->pdata[i], '/') || strchr(prefix, '/'))
            g_strv_builder_add(words, names->pdata[i]);
}

static void add_cgroups(Debugger *debugger, G_GNUC_UNUSED const char *prefix, GStrvBuilder *words)
{
    g_autoptr(GArray) rows = pressure_read(debugger, NULL);
    for (guint i = 0; rows && i < rows->len; i++)
        g_strv_builder_add(words, g_array_index(rows, PressureRow, i).path);
}

static void add_metrics(Debugger *debugger, G_GNUC_UNUSED const char *prefix, GStrvBuilder *words)
{
    const GPtrArray *metrics = debugger->run ? run_view(debugger->run)->ledger->metrics : NULL;
    for (guint i = 0; metrics && i < metrics->len; i++)
        g_strv_builder_add(words, ((Metric *)metrics->pdata[i])->name);
}

static void add_conditions(Debugger *debugger, const char *prefix, GStrvBuilder *words)
{
    g_strv_builder_add(words, "failure");
    add_cgroups(debugger, prefix, words);
}

static void add_until(G_GNUC_UNUSED Debugger *debugger, G_GNUC_UNUSED const char *prefix,
                      GStrvBuilder *words)
{
    g_strv_builder_add(words, "until");
}

static void add_cgroup_files(G_GNUC_UNUSED Debugger *debugger, G_GNUC_UNUSED const char *prefix,
                             GStrvBuilder *words)
{
    g_strv_builder_add_many(words, "cgroup.freeze", "cgroup.kill", "cgroup.pressure", "cpu.idle",
                            "cpu.max", "cpu.max.burst", "cpu.weight", "cpu.weight.nice",
                            "cpuset.cpus", "cpuset.mems", "io.max", "io.weight", "memory.high",
                            "memory.low", "memory.max", "memory.min", "pids.max", NULL);
}

static void add_pids(Debugger *debugger, G_GNUC_UNUSED const char *prefix, GStrvBuilder *words)
{
    GuestView *guest = debugger_look(debugger, NULL);
    const GArray *tasks = guest ? guest_view_tasks(guest, NULL) : NULL;
    for (guint i = 0; tasks && i < tasks->len; i++) {
        g_autofree char *pid = g_strdup_printf("%d", g_array_index(tasks, Task, i).pid);
        g_strv_builder_add(words, pid);
    }
}

static void add_maps(Debugger *debugger, G_GNUC_UNUSED const char *prefix, GStrvBuilder *words)
{
    if (!debugger_look(debugger, NULL))
        return;
    g_auto(GStrv) names = map_index_names(debugger_target(debugger));
    g_strv_builder_addv(words, (const char **)names);
}

static void add_files(G_GNUC_UNUSED Debugger *debugger, const char *prefix, GStrvBuilder *words)
{
    const char *slash = strrchr(prefix, '/');
    g_autofree char *folder = g_strndup(prefix, slash ? slash + 1 - prefix : 0);
    g_autoptr(GDir) listing = g_dir_open(slash ? folder : ".", 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_strconcat(folder, name, NULL);
        g_autofree char *word =
            g_strconcat(path, g_file_test(path, G_FILE_TEST_IS_DIR) ? "/" : "", NULL);
        g_strv_builder_add(words, word);
    }
}

static const struct {
    const char *command;
    Candidates arguments[3];
} completers[] = {
    {"help", {add_commands}},
    {"psi", {add_cgroups}},
    {"trace", {add_cgroups}},
    {"set", {add_cgroups, add_cgroup_files}},
    {"until", {add_conditions, add_metrics}},
    {"back", {add_until, add_conditions, add_metrics}},
    {"task", {add_pids}},
    {"stack", {add_pids}},
    {"map", {add_maps}},
    {"snapshot", {add_files}},
    {"vmcore", {add_files, add_files}},
    {"reload", {add_files}},
};

static char **matching(Debugger *debugger, Candidates candidates, const char *prefix)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new(), kept = g_strv_builder_new();
    if (candidates)
        candidates(debugger, prefix, all);
    g_auto(GStrv) words = g_strv_builder_end(all);
    for (char **word = words; *word; word++)
        if (g_str_has_prefix(*word, prefix))
            g_strv_builder_add(kept, *word);
    return g_strv_builder_end(kept);
}

char **complete_line(Debugger *debugger, const char *line, size_t *start)
{
    const char *space = strrchr(line, ' ');
    *start = space ? space + 1 - line : 0;
    g_autofree char *before = g_strndup(line, *start);
    const char *rest = before;
    g_autofree char *word = take_word(&rest);
    if (!*word)
        return matching(debugger, add_commands, line + *start);
    const char *command = commands_resolve(word);
    if (command &&
        (g_str_has_prefix(command, "print") || g_str_equal(command, "type") ||
         g_str_equal(command, "watch") ||
         ((g_str_equal(command, "until") || g_str_equal(command, "back")) && strchr(line, '(')))) {
        const char *call = g_strrstr(line, "cgroup(\""),
                   *path = call ? strchr(call, '"') + 1 : NULL;
        if (!path || strchr(path, '"'))
            return debugger_look(debugger, NULL) ? expr_complete(debugger->scope, line, start)
                                                 : g_new0(char *, 1);
        *start = path - line;
        return matching(debugger, add_cgroups, path);
    }

    guint position = 0; /* of the last word, among the arguments */
    for (; *rest; position++)
        g_free(take_word(&rest));
    Candidates candidates = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(completers); i++)
        if (g_strcmp0(command, completers[i].command) == 0 &&
            position < G_N_ELEMENTS(completers[i].arguments))
            candidates = completers[i].arguments[position];
    return matching(debugger, candidates, line + *start);
}
