/* Where Debian's packages come from: the mirror that a setting names, or else the host's own. */
#pragma once

#include "kernels/fetch/apt.h"

#define MIRROR_VARIABLE "COLDREAD_DEBIAN_MIRROR"
#define KEYRING_VARIABLE "COLDREAD_DEBIAN_KEYRING"

typedef struct {
    char *uri; /* of the main archive */
    char *keyring;
    GString *host_sources; /* the Debian suites that the host itself uses */
} Mirror;

/* HOST_ERROR_UNAVAILABLE if the host has none. */
Mirror *mirror_find(GError **error);
void mirror_free(Mirror *mirror);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mirror, mirror_free)

/* An apt that has @suites, with the host's own if asked, and that trusts the keyring alone. */
Apt *mirror_open(const Mirror *mirror, const char *const *suites, gboolean with_host_suites,
                 GError **error);

/* Keeps in the cache the @names of all the kernels that the mirror was found to have. */
void mirror_remember(const Mirror *mirror, const char *const *names);

/* Those names, or NULL if they were not kept within the last @max_age_s seconds. */
GStrv mirror_recall(const Mirror *mirror, gint64 max_age_s);
