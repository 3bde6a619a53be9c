/* The commands that change the guest or write a file. */
#include "host/snapshot/vmcore.h"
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
    if (!subject || !debugger_begin_action(debugger, error))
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
    if (!*argument && debugger->past.journal)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "a terminal cannot be part of a seeded run; give shell a command");
    if (!*argument && !debugger->attended)
        return runner_fail(error, RUNNER_ERROR_USAGE, "with no terminal, shell needs a command");
    if (!debugger_begin_action(debugger, error))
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
    if (!debugger_begin_action(debugger, error) ||
        !sched_reload(run_view(debugger->run), path, error))
        return FALSE;
    if (debugger->past.action)
        journal_note_file(debugger->past.journal, sched_current_path(run_view(debugger->run)),
                          debugger->past.action->at_us);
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

static gboolean add_core_cpus(GuestView *guest, gboolean by_pid, GArray *cpus, GError **error)
{
    const GArray *runqueues = by_pid ? guest_view_runqueues(guest, error) : NULL;
    if (by_pid && !runqueues)
        return FALSE;
    for (guint i = 0; i < guest_view_target(guest)->cpu_count && guest_view_registers(guest, i);
         i++) {
        VmcoreCpu cpu = {.registers = guest_view_registers(guest, i),
                         .thread = by_pid ? g_array_index(runqueues, Runqueue, i).current_pid
                                          : (gint32)i + 1};
        g_array_append_val(cpus, cpu);
    }
    return TRUE;
}

gboolean command_vmcore(Debugger *debugger, const char *argument, const SectionOut *out,
                        GError **error)
{
    const char *rest = argument;
    g_autofree char *first = take_word(&rest);
    gboolean by_pid = g_str_equal(first, "--pids");
    g_autofree char *path = file_argument(by_pid ? rest : argument);
    if (!*path || (!by_pid && *argument == '-'))
        return runner_fail(error, RUNNER_ERROR_USAGE, "usage: vmcore [--pids] FILE");
    g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(VmcoreCpu));
    GuestView *guest = debugger_look(debugger, error);
    VmcoreFacts facts;
    if (!guest || !add_core_cpus(guest, by_pid, cpus, error) ||
        !vmcore_write(path, guest_view_target(guest), cpus, &facts, error))
        return FALSE;
    g_autofree char *file = text_command_line(WORDS(path));
    /* crash 8.0.2 detects KASLR by a symbol that Linux 6.12 lacks, so it is told the offset. */
    return say(out,
               "saved; open it with the kernel's vmlinux:\n"
               "  drgn -c %s -s vmlinux\n"
               "  crash --kaslr=" ADDR_FORMAT " vmlinux %s\n"
               "  gdb -ex 'symbol-file -o " ADDR_FORMAT " vmlinux' -c %s%s%s",
               file, facts.kaslr_offset, file, facts.kaslr_offset, file,
               cpus->len ? "" : "\nIt has no registers, because none could be read.",
               facts.lacks_mappings
                   ? "\nThe guest has too many mappings for gdb to see all of its vmalloc area."
                   : "");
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
