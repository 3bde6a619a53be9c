#include "host/vm/libvirt/device_states.h"

#include "host/vm/libvirt/driver.h"
#include "host/vm/libvirt/saved.h"

#define JOB_POLL_US 200

/* Far above the numbers that libvirt gives its own. */
#define FDSET "1000"

/* Starts a job with the JSON members @arguments, and waits for its end. */
static gboolean run_job(virDomainPtr domain, const char *command, const char *arguments,
                        GError **error)
{
    g_autofree char *start = g_strdup_printf(
        "{\"execute\":\"%s\",\"arguments\":{\"job-id\":\"state\",%s}}", command, arguments);
    if (!driver_tell(domain, start, -1, error))
        return FALSE;
    /* A job that has failed has a member "error", which makes the question fail. */
    for (;; g_usleep(JOB_POLL_US)) {
        g_autofree char *jobs = driver_qmp(domain, "{\"execute\":\"query-jobs\"}", -1, error);
        if (!jobs)
            return FALSE;
        if (strstr(jobs, "\"concluded\""))
            return driver_tell(domain,
                               "{\"execute\":\"job-dismiss\",\"arguments\":{\"id\":\"state\"}}", -1,
                               error);
    }
}

gboolean device_states_open(virDomainPtr domain, int image, GError **error)
{
    return driver_tell(domain, "{\"execute\":\"add-fd\",\"arguments\":{\"fdset-id\":" FDSET "}}",
                       image, error) &&
           saved_leave_out_ram(domain, error) &&
           driver_tell(domain,
                       "{\"execute\":\"blockdev-add\",\"arguments\":{\"node-name\":\"state-file\","
                       "\"driver\":\"file\",\"filename\":\"/dev/fdset/" FDSET "\","
                       "\"locking\":\"off\"}}",
                       -1, error) &&
           run_job(domain, "blockdev-create",
                   "\"options\":{\"driver\":\"qcow2\",\"file\":\"state-file\",\"size\":0}",
                   error) &&
           driver_tell(domain,
                       "{\"execute\":\"blockdev-add\",\"arguments\":{\"node-name\":\"states\","
                       "\"driver\":\"qcow2\",\"file\":\"state-file\"}}",
                       -1, error);
}

static gboolean run_snapshot_job(virDomainPtr domain, const char *command, guint number,
                                 const char *more, GError **error)
{
    g_autofree char *arguments =
        g_strdup_printf("\"tag\":\"state-%u\",\"devices\":[\"states\"]%s", number, more);
    return run_job(domain, command, arguments, error);
}

gboolean device_state_save(virDomainPtr domain, guint number, GError **error)
{
    return run_snapshot_job(domain, "snapshot-save", number, ",\"vmstate\":\"states\"", error);
}

gboolean device_state_load(virDomainPtr domain, guint number, GError **error)
{
    return run_snapshot_job(domain, "snapshot-load", number, ",\"vmstate\":\"states\"", error);
}

gboolean device_state_delete(virDomainPtr domain, guint number, GError **error)
{
    return run_snapshot_job(domain, "snapshot-delete", number, "", error);
}

/* QEMU 7.2 drops translated code whenever it loads a CPU. QEMU 11 does so only as it stops a guest
 * in order to load one. This command does that, and then finds nothing to load. */
gboolean device_states_stop_guest(virDomainPtr domain, GError **error)
{
    g_autofree char *complaint = driver_ask(domain, "loadvm none", error);
    return complaint != NULL;
}
