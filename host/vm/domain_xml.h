#pragma once

#include "host/vm/vm.h"

#define DOMAIN_NAME "coldread"

typedef struct {
    char *emulator;
    char *kernel, *initramfs; /* NULL for a VM that is to be restored */
    char *scratch;
    char *console;
    char *agent_socket;
    char *gdb_socket;
    char *agent_output, *module_socket; /* for an exact guest, which has no @agent_socket */
    pid_t runner;
} DomainPaths;

/* libvirt's description of the VM. Free it with g_free(). */
char *domain_xml(const VmConfig *config, const DomainPaths *paths);
