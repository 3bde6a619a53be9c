#pragma once

#include <errno.h>
#include <glib.h>

#define HOST_ERROR (g_quark_from_static_string("coldread-host-error"))

typedef enum {
    HOST_ERROR_FAULT,   /* an address is not mapped, or is not RAM */
    HOST_ERROR_CORRUPT, /* what was read makes no sense: a cyclic list, a count past its limit */
    HOST_ERROR_MISSING, /* the kernel lacks a type, field or symbol */
    HOST_ERROR_FAILED,  /* libvirt, QEMU or the host failed */
} HostError;

/* Sets @error in the HOST_ERROR domain and evaluates to FALSE. */
#define host_fail(error, code, ...) (g_set_error(error, HOST_ERROR, code, __VA_ARGS__), FALSE)

/* Sets "cannot @verb @what: " and errno's text, and returns FALSE. */
static inline gboolean host_fail_errno(GError **error, const char *verb, const char *what)
{
    return host_fail(error, HOST_ERROR_FAILED, "cannot %s %s: %s", verb, what, g_strerror(errno));
}
