#include "runner/commands/debug/verbs/commands.h"

#include "runner/base/text.h"
#include "runner/commands/debug/verbs/words.h"

#define OUTPUT_FORMAT 1

typedef enum { ANYWHERE, LIVE_ONLY } Availability;

typedef struct {
    const char *name;
    const char *argument; /* NULL if it takes none; in brackets if it is optional */
    const char *summary;
    CommandBody *body; /* NULL for a section */
    Availability availability;
} DebugCommand;

static CommandBody command_help, command_view, command_quit;

static const DebugCommand own_commands[] = {
    {"status", NULL, "the guest's state and time, and what has failed", command_status},
    {"freeze", NULL, "stop the guest", command_freeze, LIVE_ONLY},
    {"continue", NULL, "let the guest run; the prompt stays", command_continue, LIVE_ONLY},
    {"step", "[TIME]", "run for this much guest time, or for freeze_every", command_step,
     LIVE_ONLY},
    {"until", "CONDITION", "run until: web cpu.some > 50% | failure | 2s | (EXPR)", command_until,
     LIVE_ONLY},
    {"back", "TIME|until CONDITION", "under --seed: go back by so much, or to where it turned true",
     command_back, LIVE_ONLY},
    {"goto", "TIME", "under --seed: go to this time, earlier or later", command_goto, LIVE_ONLY},
    {"watch", "EXPR [if EXPR]", "run to the next write to it, and show who wrote", command_watch,
     LIVE_ONLY},
    {"set", "CGROUP FILE VALUE", "write a cgroup's file", command_set, LIVE_ONLY},
    {"shell", "[COMMAND]", "a shell in the guest, or one command's output", command_shell,
     LIVE_ONLY},
    {"reload", "[PATH]", "swap in the rebuilt scheduler, or another", command_reload, LIVE_ONLY},
    {"snapshot", "FILE", "save the guest, for coldread inspect", command_snapshot, LIVE_ONLY},
    {"vmcore", "[--pids] FILE", "write an ELF core, for drgn, crash and gdb", command_vmcore},
    {"gdb", NULL, "the command that attaches gdb, under --gdb", command_gdb, LIVE_ONLY},
    {"trace", "[CGROUP]", "calls and latencies of the traced functions", command_trace, LIVE_ONLY},
    {"cgroups", NULL, "the cgroup tree, with tasks and pressure", command_cgroups},
    {"psi", "[CGROUP]", "every pressure figure, and which CPUs are stalled", command_psi},
    {"print", "EXPR", "an object of the kernel or the scheduler: rq(1).curr->comm", command_print},
    {"print/x", "EXPR", "the same in hexadecimal", command_print_hex},
    {"type", "EXPR|TYPE", "a type, with its members and their offsets", command_type},
    {"view", NULL, "the full-screen view", command_view},
    {"help", "[COMMAND]", "this list", command_help},
    {"quit", NULL, "leave", command_quit},
};

static const char *const aliases[][2] = {
    {"c", "continue"},  {"resume", "continue"}, {"s", "step"},   {"p", "print"},
    {"p/x", "print/x"}, {"ptype", "type"},      {"bt", "stack"}, {"top", "view"},
    {"q", "quit"},      {"exit", "quit"},       {"?", "help"},
};

/* Our own commands, then the sections. FALSE past the last. */
static gboolean nth_command(guint index, DebugCommand *out)
{
    if (index < G_N_ELEMENTS(own_commands)) {
        *out = own_commands[index];
        return TRUE;
    }
    const Section *section = &sections_all()[index - G_N_ELEMENTS(own_commands)];
    *out = (DebugCommand){
        .name = section->name, .argument = section->argument, .summary = section->summary};
    return section->name != NULL;
}

static gboolean find_command(const char *word, DebugCommand *out)
{
    for (guint i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_str_equal(aliases[i][0], word))
            word = aliases[i][1];
    for (guint i = 0; nth_command(i, out); i++)
        if (g_str_equal(out->name, word))
            return TRUE;
    return FALSE;
}

const char *commands_resolve(const char *word)
{
    DebugCommand command;
    return find_command(word, &command) ? command.name : NULL;
}

static gboolean is_available(const Debugger *debugger, const DebugCommand *command)
{
    return debugger->run || command->availability == ANYWHERE;
}

GPtrArray *commands_names(const Debugger *debugger)
{
    GPtrArray *names = g_ptr_array_new();
    DebugCommand command;
    for (guint i = 0; nth_command(i, &command); i++)
        if (is_available(debugger, &command))
            g_ptr_array_add(names, (char *)command.name);
    return names;
}

static gboolean require_command(const Debugger *debugger, const char *word, DebugCommand *out,
                                GError **error)
{
    if (find_command(word, out))
        return is_available(debugger, out) ||
               runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s needs a live guest, and this is a snapshot", out->name);
    g_autoptr(GPtrArray) names = commands_names(debugger);
    return fail_unknown(error, "command", word, names);
}

static char *usage_of(const DebugCommand *command)
{
    return g_strjoin(" ", command->name, command->argument, NULL);
}

static gboolean command_help(Debugger *debugger, const char *argument, const SectionOut *out,
                             GError **error)
{
    DebugCommand only = {0}, command;
    if (*argument && !require_command(debugger, argument, &only, error))
        return FALSE;
    if (out->json)
        json_out_object(out->json, out->key);
    for (guint i = 0; nth_command(i, &command); i++) {
        if (!is_available(debugger, &command) || (only.name && only.name != command.name))
            continue;
        g_autofree char *usage = usage_of(&command);
        if (out->text)
            g_string_append_printf(out->text, "%-25s %s\n", usage, command.summary);
        if (out->json)
            json_out_string(out->json, usage, command.summary);
    }
    if (out->json)
        json_out_end(out->json);
    return TRUE;
}

static gboolean command_view(Debugger *debugger, G_GNUC_UNUSED const char *argument,
                             G_GNUC_UNUSED const SectionOut *out, GError **error)
{
    debugger->wants_dashboard = debugger->attended;
    return debugger->attended ||
           runner_fail(error, RUNNER_ERROR_USAGE, "the view needs a terminal");
}

static gboolean command_quit(Debugger *debugger, G_GNUC_UNUSED const char *argument,
                             G_GNUC_UNUSED const SectionOut *out, G_GNUC_UNUSED GError **error)
{
    debugger->wants_quit = TRUE;
    return TRUE;
}

static void redo(Debugger *debugger, const char *line)
{
    g_autofree char *word = take_word(&line);
    DebugCommand command;
    /* It may have failed the first time too. If only now, the fingerprints say so. */
    g_autoptr(GError) ignored = NULL;
    if (find_command(word, &command))
        command.body(debugger, line, &(SectionOut){0}, &ignored);
}

static gboolean call_body(Debugger *debugger, const DebugCommand *command, const char *argument,
                          const SectionOut *out, GError **error)
{
    Past *past = &debugger->past;
    g_autofree char *line = g_strjoin(" ", command->name, *argument ? argument : NULL, NULL);
    past->redo = redo;
    past->line = line;
    gboolean done = command->body(debugger, argument, out, error);
    if (past->action && machine_signal(debugger->machine))
        past->action->obstacle = "it was interrupted";
    past->action = NULL;
    past->line = NULL;
    return done;
}

gboolean commands_call(Debugger *debugger, const char *line, const SectionOut *out, GError **error)
{
    g_autofree char *word = take_word(&line);
    DebugCommand command;
    if (!require_command(debugger, word, &command, error))
        return FALSE;
    gboolean needs_argument = command.argument && command.argument[0] != '[';
    if (*line ? !command.argument : needs_argument) {
        g_autofree char *usage = usage_of(&command);
        return runner_fail(error, RUNNER_ERROR_USAGE, "usage: %s", usage);
    }
    if (command.body)
        return call_body(debugger, &command, line, out, error);
    GuestView *guest = debugger_look(debugger, error);
    return guest && section_find(command.name)->write(guest, *line ? line : NULL, out, error);
}

gboolean commands_run(Debugger *debugger, const char *line)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(line));
    if (!*trimmed || *trimmed == '#')
        return TRUE;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    gboolean ok;
    if (debugger->json) {
        g_autoptr(JsonOut) json = json_out_new(stdout, 0);
        json_out_object(json, NULL);
        json_out_int(json, "format", OUTPUT_FORMAT);
        json_out_string(json, "command", trimmed);
        ok = commands_call(debugger, trimmed, &(SectionOut){.json = json, .key = "result"}, &error);
        if (!ok)
            json_out_string(json, "error", error->message);
        json_out_end(json);
    } else {
        ok = commands_call(debugger, trimmed, &(SectionOut){.text = text}, &error);
    }
    commands_print_news(debugger);
    fputs(text->str, stdout);
    if (!ok && !debugger->json) {
        g_autofree char *safe = text_safe_lines(error->message);
        fprintf(stderr, "%serror:%s %s\n", ui_style(stderr, STYLE_BAD),
                ui_style(stderr, STYLE_PLAIN), safe);
    }
    fflush(stdout);
    debugger_settle(debugger);
    return ok;
}

void commands_print_news(Debugger *debugger)
{
    for (char *news; (news = debugger_take_news(debugger)); g_free(news))
        fprintf(stderr, "%s\n", news);
}
