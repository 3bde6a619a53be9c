#pragma once

#include <glib.h>

#define HOST_ERROR (g_quark_from_static_string("coldread-host-error"))

typedef enum {
    HOST_ERROR_FAULT,   /* an address is not mapped, or is not RAM */
    HOST_ERROR_CORRUPT, /* what was read makes no sense: a cyclic list, a count past its limit */
    HOST_ERROR_MISSING, /* the kernel lacks a type, field or symbol */
    HOST_ERROR_FAILED,  /* libvirt, QEMU, a tool, the disk or the network failed */
    HOST_ERROR_INVALID, /* a kernel spec or a file that the user gave is at fault */
    HOST_ERROR_UNAVAILABLE, /* a kernel spec is sound, but this host has no source for it */
} HostError;

/* These set @error in the HOST_ERROR domain and evaluate to FALSE. */
#define host_fail(error, code, ...) (g_set_error(error, HOST_ERROR, code, __VA_ARGS__), FALSE)
#define host_refuse(error, ...) host_fail(error, HOST_ERROR_INVALID, __VA_ARGS__)

/* The same, for a function that returns a pointer: this evaluates to NULL. */
#define host_fail_null(error, code, ...) (g_set_error(error, HOST_ERROR, code, __VA_ARGS__), NULL)
