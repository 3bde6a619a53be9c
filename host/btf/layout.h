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

/* Where a member lies. A member that the kernel lacks is all zeros. */
typedef struct {
    guint32 offset;    /* bytes from the start of the outermost struct */
    guint32 size;      /* bytes; of the whole array for an array */
    guint32 count;     /* elements of an array; 0 for anything else, and for a flexible array */
    guint32 stride;    /* bytes in one element of an array */
    guint32 type_id;   /* in the BTF, with typedefs and qualifiers removed */
    guint8 bit_offset; /* of a bit field, from @offset */
    guint8 bit_size;   /* 0 unless it is a bit field */
    gboolean present;
} Field;

/* Finds @path ("self.serial_nr") in the struct, union or typedef @type_name, looking through
 * anonymous members and trying every type of that name. The path "" is the type itself. */
Field types_field(const Types *types, const char *type_name, const char *path);

/* Element @index of an array member, as a member of its own. Absent when out of bounds. */
Field field_element(Field array, guint index);

/* Decodes an integer, pointer or bit field from a copy of its struct; 0 if it is absent. */
static inline guint64 field_get(const void *copy, Field field)
{
    const guint8 *bytes = (const guint8 *)copy + field.offset;
    guint64 value = 0;
    /* The usual sizes become single loads. */
    if (field.size >= sizeof(guint64))
        memcpy(&value, bytes, sizeof(guint64));
    else if (field.size == sizeof(guint32))
        memcpy(&value, bytes, sizeof(guint32));
    else if (field.size)
        memcpy(&value, bytes, field.size);
    if (field.bit_size)
        value = value >> field.bit_offset & G_MAXUINT64 >> (64 - field.bit_size);
    return value;
}

typedef struct {
    size_t slot;           /* offset of the Field or Constant in the layout */
    const char *type_name; /* NULL for a Constant */
    gboolean required;
    const char *names[5]; /* alternatives, tried in order */
} FieldSpec;

// clang-format off
#define REQUIRED(Layout, member, type, ...) \
    {.slot = offsetof(Layout, member), .type_name = type, .required = TRUE, .names = {__VA_ARGS__}}
#define OPTIONAL(Layout, member, type, ...) \
    {.slot = offsetof(Layout, member), .type_name = type, .required = FALSE, .names = {__VA_ARGS__}}
// clang-format on
#define REQUIRED_CONSTANT(Layout, member, ...) REQUIRED(Layout, member, NULL, __VA_ARGS__)
#define OPTIONAL_CONSTANT(Layout, member, ...) OPTIONAL(Layout, member, NULL, __VA_ARGS__)

/* Fills @layout. A required name that the kernel lacks is HOST_ERROR_MISSING, and is named. */
G_GNUC_WARN_UNUSED_RESULT
gboolean layout_resolve(const Types *types, const FieldSpec *specs, size_t count, void *layout,
                        GError **error);

#define LAYOUT_RESOLVE(types, specs, layout, error)                                                \
    layout_resolve(types, specs, G_N_ELEMENTS(specs), layout, error)
