#include "runner/run/output/result.h"

#include "host/base/files.h"
#include "runner/build_info.h"
#include "runner/machine/accel.h"
#include "runner/run/guest/endings.h"
#include "runner/run/ledger/write.h"
#include "runner/run/private.h"
#include "runner/run/verify/verify.h"

#include <math.h>

/* Of two with one key, the later wins. */
static void write_labels(char **labels, JsonOut *out)
{
    g_autoptr(JsonNode) node = json_node_new(JSON_NODE_OBJECT);
    json_node_take_object(node, json_object_new());
    for (char **label = labels; label && *label; label++) {
        g_auto(GStrv) pair = g_strsplit(*label, "=", 2);
        json_object_set_string_member(json_node_get_object(node), pair[0], pair[1]);
    }
    json_out_node(out, "labels", node);
}

static void write_outcome(const Run *run, JsonOut *out)
{
    json_out_int(out, "format", RUN_FORMAT);
    json_out_string(out, "coldread", COLDREAD_VERSION);
    json_out_string(out, "scenario", run->scenario->name);
    json_out_string(out, "verdict", verdict_name(run->verdict));
    json_out_string_array(out, "reasons", run->reasons);
    json_out_string_array(out, "warnings", run->warnings);
    write_labels(run->options->labels, out);
    g_autofree char *started = g_date_time_format(run->private->started, "%FT%TZ");
    json_out_string(out, "started", started);
    json_out_int(out, "wall_us", g_get_monotonic_time() - run->private->started_us);
    gboolean booted = run->machine && run->machine->boot_us;
    json_out_number(out, "boot_us", booted ? (double)run->machine->boot_us : NAN);
    json_out_uint(out, "duration_us", run->ledger->now_us);
    json_out_uint(out, "stretch", run->scenario->stretch);
    json_out_uint(out, "psi_window_us", run->scenario->psi_window_us);
    json_out_string(out, "reproduce", run->reproduce);
}

static void write_shape(JsonOut *out, const char *key, const VmShape *shape, guint cpus)
{
    json_out_object(out, key);
    json_out_uint(out, "cpus", cpus);
    json_out_uint(out, "nodes", shape->nodes);
    json_out_uint(out, "llcs", shape->llcs);
    json_out_uint(out, "cores", shape->cores);
    json_out_uint(out, "threads", shape->threads);
    json_out_uint(out, "memory_bytes", shape->memory_bytes);
    json_out_end(out);
}

static void write_guest(const Run *run, JsonOut *out)
{
    const Machine *machine = run->machine;
    const Target *target = machine ? machine->target : NULL;
    json_out_object(out, "kernel");
    json_out_string(out, "spec", run->kernel->spec);
    json_out_string(out, "release",
                    machine && machine->release ? machine->release : run->kernel->release);
    json_out_string(out, "sha256", run->kernel->sha256);
    json_out_string(out, "cmdline", machine ? machine->cmdline : NULL);
    json_out_number(out, "paging_levels", target ? (double)target->paging.levels : NAN);
    json_out_end(out);

    const VmShape *asked = &run->scenario->shape;
    if (machine && machine->machine_differs) {
        VmShape seen = topology_shape(&machine->topology, asked);
        write_shape(out, "machine", &seen, topology_cpus(&machine->topology));
        write_shape(out, "machine_asked", asked, vm_shape_cpus(asked));
    } else {
        write_shape(out, "machine", asked, vm_shape_cpus(asked));
    }

    json_out_string(out, "accel", machine && machine->vm ? accel_name(machine->accel) : NULL);
    json_out_bool(out, "icount", run->options->machine.icount);
    json_out_string(out, "reader", target ? memory_name(target->memory) : NULL);
    json_out_bool(out, "warm", machine && machine->warm);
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
    const struct RunPrivate *private = run->private;
    const Sampler *sampler = private->sampler;
    json_out_object(out, "freezes");
    json_out_uint(out, "count", sampler ? sampler->count : 0);
    json_out_uint(out, "unwritten", sampler ? sampler->unwritten : 0);
    json_out_uint(out, "retried", sampler ? sampler->retried : 0);
    json_out_uint(out, "torn", sampler ? sampler->torn_count : 0);
    write_times(out, "pause_us", sampler ? &sampler->pause : NULL);
    write_times(out, "read_us", sampler ? &sampler->read : NULL);
    json_out_end(out);

    json_out_object(out, "host");
    json_out_number(out, "vcpu_wait_us", private->host_wait.waited_us);
    json_out_number(out, "vcpu_wait_share", private->host_wait.share);
    json_out_number(out, "runner_rss_bytes", own_memory_bytes());
    json_out_end(out);
}

static void write_timeline(const Run *run, JsonOut *out)
{
    const GArray *phases = run->private->phases;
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
    schedule_write_result(run->private->schedule, out);
}

gboolean result_write(Run *run, GError **error)
{
    g_autofree char *path = inventory_draft(run->inventory, "result.json");
    g_autoptr(AtomicFile) file = atomic_file_new(path, error);
    if (!file)
        return FALSE;
    g_autoptr(JsonOut) out = json_out_new(file->stream, 2);
    json_out_object(out, NULL);
    write_outcome(run, out);
    write_guest(run, out);
    write_costs(run, out);
    write_timeline(run, out);
    endings_write_result(run->private->work, out);
    FOR_EACH_MONITOR (run, active, write_result)
        active->monitor->write_result(run, active->state, out);
    verification_write(run->private->verification, out);
    ledger_write_result(run->ledger, out);
    json_out_end(out);
    return atomic_file_commit(file, error) &&
           inventory_publish(run->inventory, "result.json", error);
}
