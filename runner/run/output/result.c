#include "runner/run/output/result.h"

#include "host/base/files.h"
#include "runner/base/json/reader.h"
#include "runner/build_info.h"
#include "runner/machine/accel.h"
#include "runner/run/ledger/write.h"
#include "runner/run/output/commands.h"
#include "runner/run/private.h"
#include "runner/run/verify.h"

#include <math.h>

static void write_reasons(const GPtrArray *reasons, JsonOut *out)
{
    json_out_array(out, "reasons");
    for (guint i = 0; i < reasons->len; i++)
        json_out_string(out, NULL, ((const Reason *)reasons->pdata[i])->text);
    json_out_end(out);
    json_out_array(out, "causes");
    for (guint i = 0; i < reasons->len; i++) {
        const Reason *reason = reasons->pdata[i];
        json_out_object(out, NULL);
        json_out_string(out, "code", reason_code_name(reason->code));
        json_out_string(out, "subject", reason->subject);
        json_out_string(out, "text", reason->text);
        json_out_end(out);
    }
    json_out_end(out);
}

static void write_heading(const ResultHeading *heading, JsonOut *out)
{
    g_autofree char *started = g_date_time_format(heading->started, "%FT%TZ");
    json_out_int(out, "format", RESULT_FORMAT);
    json_out_string(out, "coldread", COLDREAD_VERSION);
    json_out_string(out, "scenario", heading->scenario);
    json_out_string(out, "verdict", verdict_name(heading->verdict));
    write_reasons(heading->reasons, out);

    /* Of two labels with one key, the later wins. */
    g_autoptr(JsonNode) labels = json_node_new(JSON_NODE_OBJECT);
    json_node_take_object(labels, json_object_new());
    for (char **label = heading->labels; label && *label; label++) {
        g_auto(GStrv) pair = g_strsplit(*label, "=", 2);
        json_object_set_string_member(json_node_get_object(labels), pair[0], pair[1]);
    }
    json_out_node(out, "labels", labels);
    json_out_string(out, "started", started);
    json_out_string(out, "reproduce", heading->reproduce);
}

static void write_shape(JsonOut *out, const char *key, const VmShape *shape, guint cpus)
{
    json_out_object(out, key);
    json_out_uint(out, "cpus", cpus);
    json_out_uint(out, "nodes", shape->nodes);
    json_out_uint(out, "llcs", shape->llcs);
    json_out_uint(out, "cores", shape->cores);
    json_out_uint(out, "threads", shape->threads);
    if (shape->llc_cores[0]) {
        json_out_array(out, "llc_cores");
        for (guint llc = 0; llc < shape->llcs; llc++)
            json_out_uint(out, NULL, shape->llc_cores[llc]);
        json_out_end(out);
    }
    if (shape->memoryless_nodes)
        json_out_uint(out, "memoryless_nodes", shape->memoryless_nodes);
    if (shape->cpuless_nodes)
        json_out_uint(out, "cpuless_nodes", shape->cpuless_nodes);
    if (shape->possible_cpus > cpus)
        json_out_uint(out, "possible_cpus", shape->possible_cpus);
    json_out_uint(out, "memory_bytes", shape->memory_bytes);
    json_out_end(out);
}

static void write_guest(const Run *run, JsonOut *out)
{
    const BootRecord *boot = machine_boot_record(run->machine);
    const Target *target = run->view.target;
    json_out_object(out, "kernel");
    json_out_string(out, "spec", run->view.kernel->spec);
    json_out_string(out, "release", boot->release ? boot->release : run->view.kernel->release);
    json_out_string(out, "sha256", run->view.kernel->sha256);
    json_out_string(out, "cmdline", boot->cmdline);
    json_out_number(out, "paging_levels", target ? (double)target->paging.levels : NAN);
    json_out_end(out);

    const VmShape *asked = &run->scenario->shape;
    if (boot->shape_differs) {
        VmShape seen = topology_shape(&boot->topology, asked);
        write_shape(out, "machine", &seen, topology_cpus(&boot->topology));
        write_shape(out, "machine_asked", asked, vm_shape_cpus(asked));
    } else {
        write_shape(out, "machine", asked, vm_shape_cpus(asked));
    }

    json_out_string(out, "accel", machine_vm(run->machine) ? accel_name(boot->accel) : NULL);
    json_out_bool(out, "icount", machine_options(run->machine)->icount);
    json_out_string(out, "reader", target ? memory_name(target->memory) : NULL);
    json_out_bool(out, "warm", boot->warm);
    json_out_bool(out, "reset", boot->reset);
    const char *userland = run->view.layout->userland;
    json_out_string(out, "userland", userland ? userland : USERLAND_MINIMAL);
    json_out_string(out, "root", run->scenario->root);
}

static void write_times(JsonOut *out, const char *key, const Histogram *histogram)
{
    json_out_object(out, key);
    json_out_number(out, "p50", round(histogram_percentile_us(histogram, 0.5)));
    json_out_number(out, "p99", round(histogram_percentile_us(histogram, 0.99)));
    json_out_end(out);
}

/* The peak would count the guest's RAM and the saved VM, which are mapped; this does not. */
static double own_memory_bytes(void)
{
    g_autofree char *status = NULL;
    const char *line = g_file_get_contents("/proc/self/status", &status, NULL, NULL)
                           ? strstr(status, "RssAnon:")
                           : NULL;
    const char *files = line ? strstr(line, "RssFile:") : NULL;
    if (!files)
        return NAN;
    return (g_ascii_strtod(strchr(line, ':') + 1, NULL) +
            g_ascii_strtod(strchr(files, ':') + 1, NULL)) *
           1024;
}

static void write_costs(const Run *run, JsonOut *out)
{
    const Sampler *sampler = run->sampler;
    json_out_object(out, "freezes");
    json_out_uint(out, "count", sampler ? sampler->count : 0);
    json_out_uint(out, "unwritten", sampler ? sampler->unwritten : 0);
    json_out_uint(out, "retried", sampler ? sampler->retried : 0);
    json_out_uint(out, "torn", sampler ? sampler->torn_count : 0);
    write_times(out, "pause_us", sampler ? &sampler->pause : NULL);
    write_times(out, "read_us", sampler ? &sampler->read : NULL);
    json_out_end(out);

    json_out_object(out, "host");
    json_out_number(out, "vcpu_wait_us", run->host_wait.waited_us);
    json_out_number(out, "vcpu_wait_share", run->host_wait.share);
    json_out_number(out, "runner_rss_bytes", own_memory_bytes());
    json_out_end(out);
}

static void write_timeline(const Run *run, JsonOut *out)
{
    const GArray *phases = run->phases;
    json_out_array(out, "phases");
    for (guint i = 0; i < phases->len; i++) {
        const PhaseStart *phase = &g_array_index(phases, PhaseStart, i);
        guint64 end_us = i + 1 < phases->len ? phase[1].t_us : run->ledger->now_us;
        if (end_us == phase->t_us)
            continue;
        json_out_object(out, NULL);
        json_out_string(out, "name", phase->name);
        json_out_uint(out, "start_us", phase->t_us);
        json_out_uint(out, "end_us", end_us);
        json_out_end(out);
    }
    json_out_end(out);
    schedule_write_result(run->schedule, out);
}

static void write_run(const void *data, JsonOut *out)
{
    const Run *run = data;
    write_heading(&(ResultHeading){.scenario = run->scenario->name,
                                   .verdict = run->status.verdict,
                                   .reasons = run->status.reasons,
                                   .labels = run->options.labels,
                                   .started = run->started,
                                   .reproduce = run->reproduce},
                  out);
    json_out_string_array(out, "warnings", run->status.warnings);
    json_out_int(out, "wall_us", g_get_monotonic_time() - run->started_us);
    gint64 boot_us = machine_boot_record(run->machine)->boot_us;
    json_out_number(out, "boot_us", boot_us ? (double)boot_us : NAN);
    json_out_uint(out, "duration_us", run->ledger->now_us);
    json_out_uint(out, "stretch", run->scenario->stretch);
    json_out_uint(out, "psi_window_us", run->scenario->psi_window_us);
    write_guest(run, out);
    write_costs(run, out);
    if (run->inputs)
        replay_write_summary(run, out);
    write_timeline(run, out);
    commands_write_result(run->workload, out);
    FOR_EACH_MONITOR (run, active, write_result)
        active->monitor->write_result(&run->view, active->state, out);
    verification_write(run->verification, out);
    ledger_write_result(run->ledger, out);
}

static void write_stand_in(const void *data, JsonOut *out)
{
    const ResultHeading *heading = data;
    g_autoptr(GList) names = json_in_names(heading->earlier);
    if (heading->earlier) {
        write_reasons(heading->reasons, out);
    } else {
        write_heading(heading, out);
        json_out_strings(out, "cgroups", (const char *const[]){NULL});
    }
    for (GList *name = names; name; name = name->next)
        if (!g_str_equal(name->data, "reasons") && !g_str_equal(name->data, "causes"))
            json_out_node(out, name->data, json_object_get_member(heading->earlier, name->data));
}

static gboolean write_file(Inventory *inventory, void (*write_members)(const void *, JsonOut *),
                           const void *data, GError **error)
{
    g_autofree char *path = inventory_draft(inventory, RESULT_FILE);
    g_autoptr(AtomicFile) file = atomic_file_new(path, error);
    if (!file)
        return FALSE;
    g_autoptr(JsonOut) out = json_out_new(file->stream, 2);
    json_out_object(out, NULL);
    write_members(data, out);
    json_out_end(out);
    return atomic_file_commit(file, error) && inventory_publish(inventory, RESULT_FILE, error);
}

gboolean result_write(const Run *run, GError **error)
{
    return write_file(run->inventory, write_run, run, error);
}

gboolean result_write_stand_in(Inventory *inventory, const ResultHeading *heading, GError **error)
{
    return write_file(inventory, write_stand_in, heading, error);
}
