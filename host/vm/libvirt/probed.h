/* libvirt's cache of what it has found out about a QEMU. */
#pragma once

/* Takes the CPU models out of each description in @folder, apart from the machines' defaults.
 * libvirt would read and rank hundreds of them at every start, and coldread names its CPU to QEMU
 * directly. A description that is left as it was only costs time. */
void probed_drop_cpu_models(const char *folder);
