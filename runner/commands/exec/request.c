#include "runner/commands/exec/request.h"

#include "runner/base/error.h"
#include "runner/base/json/writer.h"

#define DEFAULT_CGROUP "command"
#define SNAPSHOT_FOLDER "coldread-exec"

static gboolean parse_timeout(ExecRequest *request, const char *text, GError **error)
{
    /* A bare number is seconds, as for timeout(1). */
    g_autofree char *with_unit =
        g_strconcat(text, text[strspn(text, "0123456789.")] || !*text ? "" : "s", NULL);
    if (units_parse_duration(with_unit, &request->timeout_us, error))
        return TRUE;
    g_prefix_error(error, "--timeout: ");
    return FALSE;
}

static gboolean parse_allowed(ExecRequest *request, char **names, GError **error)
{
    for (; names && *names; names++) {
        FaultKind fault = 0;
        while (fault_kind_names[fault] && !g_str_equal(fault_kind_names[fault], *names))
            fault++;
        if (fault == FAULT_KIND_COUNT) {
            g_autofree char *known = g_strjoinv(", ", (char **)fault_kind_names);
            return runner_fail(error, RUNNER_ERROR_USAGE, "--allow takes one of %s, not \"%s\"",
                               known, *names);
        }
        request->allowed[fault] = TRUE;
    }
    return TRUE;
}

static gboolean resolve_env(char **env, GError **error)
{
    for (; env && *env; env++) {
        if (**env && **env != '=' && strchr(*env, '='))
            continue;
        const char *value = g_getenv(*env);
        if (!value)
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "--env %s: the host has no such variable; write NAME=VALUE", *env);
        g_autofree char *name = *env;
        *env = g_strconcat(name, "=", value, NULL);
    }
    return TRUE;
}

static void write_scratch(JsonOut *out, const char *option)
{
    g_auto(GStrv) parts = g_strsplit(option, ":", 2);
    json_out_object(out, "scratch");
    json_out_string(out, "at", parts[0] ? parts[0] : "");
    if (parts[0] && parts[1])
        json_out_string(out, "type", parts[1]);
    json_out_end(out);
}

static gboolean make_scenario(ExecRequest *request, const char *name, GError **error)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    JsonOut *out = json_out_new(stream, 0);
    json_out_object(out, NULL);
    json_out_string(out, "userland", USERLAND_HOST);
    if (request->scratch)
        write_scratch(out, request->scratch);
    json_out_array(out, "expect");
    for (FaultKind fault = 0; fault < FAULT_KIND_COUNT; fault++) {
        if (!request->allowed[fault])
            continue;
        json_out_object(out, NULL);
        json_out_string(out, "console", fault_kind_names[fault]);
        json_out_int(out, "min", 0);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_object(out, "cgroups");
    json_out_object(out, request->cgroup ? request->cgroup : DEFAULT_CGROUP);
    json_out_object(out, "set");
    gboolean ok = TRUE;
    for (char **setting = request->settings; ok && setting && *setting; setting++) {
        g_auto(GStrv) pair = g_strsplit(*setting, "=", 2);
        if (pair[0] && pair[1])
            json_out_string(out, pair[0], pair[1]);
        else
            ok = runner_fail(error, RUNNER_ERROR_USAGE,
                             "--set takes FILE=VALUE, such as cpu.weight=50, not \"%s\"", *setting);
    }
    for (guint open = 4; open > 0; open--)
        json_out_end(out);
    json_out_free(out);
    fclose(stream);
    if (ok)
        request->scenario = scenario_parse(name, text, &request->options.overrides, error);
    return request->scenario != NULL;
}

gboolean request_parse(ExecRequest *request, const Command *command, int argc, char **argv,
                       GError **error)
{
    g_autofree char *timeout = NULL;
    g_auto(GStrv) allowed = NULL;
    const GOptionEntry entries[] = {
        {"timeout", 0, 0, G_OPTION_ARG_STRING, &timeout,
         "End the command after this long, and exit with 124", "TIME"},
        {"tty", 't', 0, G_OPTION_ARG_NONE, &request->pty, "Give the command a terminal"},
        {"env", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->env,
         "Set a variable; a NAME alone passes the host's value on", "NAME[=VALUE]"},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &request->user,
         "Run the command as this user, by name or number", "USER[:GROUP]"},
        {"scratch", 0, 0, G_OPTION_ARG_FILENAME, &request->scratch,
         "Format the scratch disk as ext4, xfs or btrfs, and mount it here", "DIR[:TYPE]"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &request->cgroup,
         "Run the command in this cgroup, below /sys/fs/cgroup/workload", "NAME"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->settings,
         "Write a file of that cgroup first", "FILE=VALUE"},
        {"pressure", 'p', 0, G_OPTION_ARG_NONE, &request->pressure,
         "Print that cgroup's pressure afterwards, on standard error"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->folder,
         "Keep the samples, events and console in this folder", "DIR"},
        {"allow", 0, 0, G_OPTION_ARG_STRING_ARRAY, &allowed,
         "Do not fail on this fault of the kernel, such as warning or oom-kill", "FAULT"},
        {"second-attempt", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &request->second_attempt},
        {"dmesg", 0, 0, G_OPTION_ARG_NONE, &request->kernel_log,
         "Copy the kernel's messages to standard error"},
        {"gdb", 0, 0, G_OPTION_ARG_NONE, &request->options.machine.gdb,
         "Open QEMU's gdb stub, and print how to attach"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = command_context_new(command, entries);
    g_option_context_set_strict_posix(context, TRUE);
    run_options_add(&request->options, context);
    if (!command_parse(context, &argc, &argv, error))
        return FALSE;
    request->argv = g_strdupv(argv + 1);

    if ((timeout && !parse_timeout(request, timeout, error)) ||
        !parse_allowed(request, allowed, error) || !resolve_env(request->env, error))
        return FALSE;
    if (request->options.machine.seeded)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s cannot be exact, because its terminal and its pipes are live; for "
                           "--seed, put the command in a scenario's `run`",
                           command->name);
    if (request->options.overrides.duration)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s lasts as long as its command; use --timeout, not --duration",
                           command->name);
    if (!request->cgroup && request_needs_run(request))
        request->cgroup = g_strdup(DEFAULT_CGROUP);
    if (request->options.snapshot && !request->folder)
        request->folder = g_strdup(SNAPSHOT_FOLDER);
    request->options.ignore_duration = request->options.needs_no_checks =
        request->options.one_command = TRUE;
    return make_scenario(request, command->name, error);
}

gboolean request_needs_run(const ExecRequest *request)
{
    const RunOptions *options = &request->options;
    return request->cgroup || request->settings || request->pressure || request->folder ||
           options->scheduler || options->scheduler_args || options->trace || options->verify ||
           options->snapshot;
}

void request_clear(ExecRequest *request)
{
    g_clear_pointer(&request->scenario, scenario_free);
    run_options_clear(&request->options);
    g_strfreev(request->argv);
    g_strfreev(request->env);
    g_strfreev(request->settings);
    g_free(request->cgroup);
    g_free(request->user);
    g_free(request->scratch);
    g_free(request->folder);
}

Kernel *open_only_kernel(const RunOptions *options, Ui *ui, GError **error)
{
    if (options->kernels && options->kernels[1]) {
        (void)runner_fail(error, RUNNER_ERROR_USAGE, "this command boots one kernel; give -k once");
        return NULL;
    }
    g_autofree char *spec =
        options->kernels ? g_strdup(options->kernels[0]) : kernel_default_spec();
    return kernel_open(spec, ui_progress_line, ui, error);
}
