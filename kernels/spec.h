/* What a kernel spec means. Parsing one looks at names and times of files, and no deeper; but
 * see kernel_default_spec() for "default". */
#pragma once

#include <glib.h>

#define SPEC_NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-"

typedef enum {
    SPEC_IMAGE,
    SPEC_PACKAGES,
    SPEC_APT,
    SPEC_HOST_PACKAGE, /* "host", where its image cannot be read */
    SPEC_DEBIAN,
    SPEC_BUILT,
} SpecKind;

typedef struct {
    SpecKind kind;
    char *key;        /* of its cache entry */
    char *stamp;      /* changes when its files do; "" without any */
    char *name;       /* the package or the series */
    GStrv files;      /* the image; or a package and those beside it that complete it */
    GError *no_image; /* why, for SPEC_HOST_PACKAGE */
} KernelSpec;

KernelSpec *spec_parse(const char *text, GError **error);
void spec_free(KernelSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelSpec, spec_free)

/* Whether @name can be given to a built kernel. */
G_GNUC_WARN_UNUSED_RESULT
gboolean spec_check_name(const char *name, GError **error);
