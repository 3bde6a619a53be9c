#include "host/vm/libvirt/cpu.h"

#include "host/vm/libvirt/driver.h"

/* The first vCPU's place in QEMU's tree of objects. */
static char *find_first_cpu(virDomainPtr domain, GError **error)
{
    static const char key[] = "\"qom-path\":\"";
    g_autofree char *reply = driver_qmp(domain, "{\"execute\":\"query-cpus-fast\"}", -1, error);
    const char *path = reply ? strstr(reply, key) : NULL;
    if (reply && !path)
        g_set_error(error, HOST_ERROR, HOST_ERROR_FAILED, "QEMU lists no CPU: %s", reply);
    return path ? g_strndup(path + strlen(key), strcspn(path + strlen(key), "\"")) : NULL;
}

gboolean cpu_has_feature(virDomainPtr domain, const char *name, gboolean *present, GError **error)
{
    g_autofree char *path = find_first_cpu(domain, error);
    if (!path)
        return FALSE;
    g_autofree char *question = g_strdup_printf(
        "{\"execute\":\"qom-get\",\"arguments\":{\"path\":\"%s\",\"property\":\"%s\"}}", path,
        name);
    g_autofree char *reply = driver_qmp(domain, question, -1, error);
    *present = reply && !strstr(reply, "\"return\":false");
    return reply != NULL;
}
