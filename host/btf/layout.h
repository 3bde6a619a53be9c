/* Tables of the fields and constants that a walker wants, resolved against a kernel's BTF:
 *
 *     typedef struct { Field serial, parent; Constant online; } CgroupLayout;
 *     static const FieldSpec cgroup_fields[] = {
 *         REQUIRED(CgroupLayout, serial, "cgroup", "self.serial_nr"),
 *         OPTIONAL(CgroupLayout, parent, "kernfs_node", "__parent", "parent"),
 *         REQUIRED_CONSTANT(CgroupLayout, online, "CSS_ONLINE"),
 *     };
 */
#pragma once

#include "host/btf/types.h"

typedef struct {
    size_t slot;           /* offset of the Field or Constant in the layout */
    const char *type_name; /* NULL for a Constant */
    gboolean required;
    const char *names[5]; /* alternatives, tried in order */
} FieldSpec;

// clang-format off
#define REQUIRED(Layout, member, type, ...) {offsetof(Layout, member), type, TRUE, {__VA_ARGS__}}
#define OPTIONAL(Layout, member, type, ...) {offsetof(Layout, member), type, FALSE, {__VA_ARGS__}}
// clang-format on
#define REQUIRED_CONSTANT(Layout, member, ...) REQUIRED(Layout, member, NULL, __VA_ARGS__)
#define OPTIONAL_CONSTANT(Layout, member, ...) OPTIONAL(Layout, member, NULL, __VA_ARGS__)

/* Fills @layout. A required name that the kernel lacks is HOST_ERROR_MISSING, and is named. */
G_GNUC_WARN_UNUSED_RESULT
gboolean layout_resolve(const Types *types, const FieldSpec *specs, size_t count, void *layout,
                        GError **error);

#define LAYOUT_RESOLVE(types, specs, layout, error)                                                \
    layout_resolve(types, specs, G_N_ELEMENTS(specs), layout, error)
