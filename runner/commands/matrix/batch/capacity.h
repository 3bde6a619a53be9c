/* How many guests this host can run at once. */
#pragma once

#include <glib.h>

typedef struct {
    guint cpus;
    guint64 memory_bytes;
} Capacity;

/* What this process may use: its affinity and the free memory, within its cgroups' limits. @root
 * stands before /proc and /sys; it is "/" but for tests. */
Capacity capacity_of_host(const char *root);

/* At least 1. Under KVM a guest keeps a host CPU busy for each vCPU; emulated, one in all. */
guint capacity_guests(Capacity host, guint guest_cpus, guint64 guest_bytes, gboolean kvm);
