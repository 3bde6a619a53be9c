/* The commands that change the guest or write a file. */
#include "runner/base/text.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/debug/verbs/words.h"
#include "runner/commands/exec/gdb.h"
#include "runner/commands/exec/relay.h"
#include "runner/monitors/sched/sched.h"

#define STOP_GRACE_US G_TIME_SPAN_SECOND

G_GNUC_PRINTF(2, 3) static gboolean say(const SectionOut *out, const char *format, ...)
{
    g_autofree char *message = TEXT_FORMAT_REST(format);
    g_autofree char *safe = text_safe_lines(message);
    if (out->text && *safe)
        g_string_append_printf(out->text, "%s%s", safe, g_str_has_suffix(safe, "\n") ? "" : "\n");
    if (out->json)
        json_out_string(out->json, out->key, message);
    return TRUE;
}

static char *file_argument(const char *text)
{
    g_autofree char *path = unquote(text);
    return g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                        : g_steal_pointer(&path);
}

gboolean command_set(Debugger *debugger, const char *argument, const SectionOut *out,
                     GError **error)
{
    const RunView *view = run_view(debugger->run);
    g_autofree char *cgroup = take_word(&argument), *file = take_word(&argument);
    if (!*argument || strchr(file, '/'))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "usage: set CGROUP FILE VALUE, as in: set web cpu.weight 50");
    const Subject *subject = find_subject(view->ledger, cgroup, error);
    if (subject && !subject->path)
        return runner_fail(error, RUNNER_ERROR_USAGE, "system is the whole machine, not a cgroup");
    if (!subject || !debugger_release(debugger, error))
        return FALSE;
    g_autofree char *path = run_cgroup_path(view, subject->path, file), *value = unquote(argument);
    if (!agent_write(view->agent, path, value, error))
        return FALSE;
    /* Some files, such as cgroup.kill, cannot be read back. */
    g_autofree char *now = agent_read_text(view->agent, path, NULL);
    return say(out, "%s %s is now %s", cgroup, file, now ? g_strchomp(now) : value);
}

gboolean command_shell(Debugger *debugger, const char *argument, const SectionOut *out,
                       GError **error)
{
    Run *run = debugger->run;
    const RunView *view = run_view(run);
    if (!*argument && !debugger->attended)
        return runner_fail(error, RUNNER_ERROR_USAGE, "with no terminal, shell needs a command");
    if (!debugger_release(debugger, error))
        return FALSE;
    g_auto(GStrv) argv = layout_shell_argv(view->layout, *argument ? argument : NULL);
    if (!*argument) {
        RelaySpec shell = {.machine = run_machine(run),
                           .run = view->status->over ? NULL : run,
                           .argv = (const char *const *)argv,
                           .cwd = view->scenario->folder,
                           .pty = TRUE};
        fputs(
            "The guest runs until the shell exits. Ctrl-] three times leaves one that is stuck.\n",
            stderr);
        guint32 spawn;
        return relay_run(&shell, &spawn, error) >= 0 &&
               (!spawn || agent_stop(view->agent, spawn, STOP_GRACE_US, error));
    }
    SpawnSpec spec = {.argv = (const char *const *)argv, .cwd = view->scenario->folder};
    g_autoptr(GString) output = g_string_new(NULL);
    int status = agent_run(view->agent, &spec, output, output, error);
    if (status > 0)
        return runner_fail(error, RUNNER_ERROR_USAGE, "the command exited with %d%s%s", status,
                           output->len ? ":\n" : "", g_strchomp(output->str));
    return status == 0 && say(out, "%s", output->str);
}

gboolean command_reload(Debugger *debugger, const char *argument, const SectionOut *out,
                        GError **error)
{
    g_autofree char *path = *argument ? file_argument(argument) : NULL;
    gint64 start_us = g_get_monotonic_time();
    if (!debugger_release(debugger, error) || !sched_reload(run_view(debugger->run), path, error))
        return FALSE;
    gint64 took_us = g_get_monotonic_time() - start_us;
    if (out->json) {
        json_out_object(out->json, out->key);
        json_out_int(out->json, "took_us", took_us);
        json_out_end(out->json);
    }
    g_autofree char *took = text_duration(took_us);
    return say(&(SectionOut){.text = out->text}, "the scheduler is attached, after %s", took);
}

gboolean command_snapshot(Debugger *debugger, const char *argument, const SectionOut *out,
                          GError **error)
{
    g_autofree char *path = file_argument(argument);
    GuestView *guest = debugger_look(debugger, error);
    if (!guest || !guest_view_save(guest, path, error))
        return FALSE;
    g_autofree char *inspect = text_command_line(WORDS("coldread", "inspect", path));
    return say(out, "saved; open it with: %s", inspect);
}

gboolean command_gdb(Debugger *debugger, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                     GError **error)
{
    Machine *machine = run_machine(debugger->run);
    if (!machine_options(machine)->gdb)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "the stub is closed; start coldread with --gdb");
    g_autofree char *command = gdb_command_line(machine, error);
    return command && say(out, "%s", command);
}
