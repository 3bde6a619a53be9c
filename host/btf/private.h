/* BTF's own records, for the files of this folder. */
#pragma once

#include "host/btf/types.h"

/* How deep typedefs, arrays or anonymous members may nest. */
#define TYPE_NESTING_MAX 16

/* One more than the highest id. */
guint32 types_count(const Types *types);

/* That of void for an id that is out of range. Deriving a type may move it. */
const struct btf_type *types_record(const Types *types, guint32 id);

/* "" for an offset that is out of range. */
const char *types_string(const Types *types, guint32 offset);

/* Go through the types called @name, other than functions and variables. 0 is the end. */
guint32 types_first_named(const Types *types, const char *name);
guint32 types_next_named(const Types *types, guint32 id);

/* Where layouts keep the Fields that they have found: each new reader asks for the same ones. */
GHashTable *types_field_cache(const Types *types);

/* The name that @value has in the enum @record, or NULL. */
const char *record_enumerator_name(const Types *types, const struct btf_type *record,
                                   guint64 value);

/* The record of what @id resolves to. */
const struct btf_type *type_record(const Types *types, guint32 id);

/* Like type_size(), but tells a type that has no size from an empty one. */
gboolean type_measure(const Types *types, guint32 id, guint32 *size);

/* Member @index of the struct, union or data section @record, whether it has a name or not. */
TypeMember record_member(const Types *types, const struct btf_type *record, guint index);
