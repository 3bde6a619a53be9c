/* A kernel's types, from its BTF. No layout is written down anywhere else. */
#pragma once

#include "host/base/error.h"

struct btf;
typedef struct Types Types;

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

/* An enumerator. */
typedef struct {
    gint64 value;
    gboolean present;
} Constant;

/* Parses raw BTF, and keeps a reference to @btf. */
Types *types_new(GBytes *btf, GError **error);
void types_free(Types *types);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Types, types_free)

GBytes *types_bytes(const Types *types);
const struct btf *types_btf(const Types *types);

/* The id of the first type of @kind (a BTF_KIND_*) called @name, or 0. */
guint32 types_find(const Types *types, int kind, const char *name);

/* The next of the same kind and name after @id, which one of these two gave; or 0. */
guint32 types_find_next(const Types *types, guint32 id);

/* Finds @path ("self.serial_nr") in the struct, union or typedef @type_name, looking through
 * anonymous members and trying every type of that name. The path "" is the type itself. */
Field types_field(const Types *types, const char *type_name, const char *path);

Constant types_constant(const Types *types, const char *name);

/* The name that @value has in the enum called @enum_name, or NULL. */
const char *types_enumerator_name(const Types *types, const char *enum_name, gint64 value);

/* Element @index of an array member, as a member of its own. Absent when out of bounds. */
Field field_element(Field array, guint index);

/* Decodes an integer, pointer or bit field from a copy of its struct; 0 if it is absent. */
guint64 field_get(const void *copy, Field field);
