/* The kernel's types, and the pointers and arrays that expressions derive from them. */
#pragma once

#include "host/btf/types.h"

#include <bpf/btf.h>

typedef struct TypeTable TypeTable;

/* Borrows @kernel. */
TypeTable *type_table_new(const Types *kernel, GError **error);
void type_table_free(TypeTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TypeTable, type_table_free)

/* Holds the derived types too. Deriving one may move the others in memory. */
const struct btf *type_table_btf(const TypeTable *table);

/* @id without typedefs and qualifiers, and a forward declaration replaced by its definition. */
guint32 type_strip(const TypeTable *table, guint32 id);

/* These strip @id first. */
int type_kind(const TypeTable *table, guint32 id);
guint64 type_size(const TypeTable *table, guint32 id); /* 0 for void and for a function */
gboolean type_is_integer(const TypeTable *table, guint32 id);
gboolean type_is_signed(const TypeTable *table, guint32 id);
gboolean type_is_composite(const TypeTable *table, guint32 id);
gboolean type_has_elements(const TypeTable *table, guint32 id); /* a pointer or an array */
guint32 type_element(const TypeTable *table, guint32 id);       /* of a pointer or an array */
guint32 type_length(const TypeTable *table, guint32 id);        /* of an array */

/* The largest type of @kind called @name, since unrelated structs can share one; or 0. */
guint32 type_named(const TypeTable *table, int kind, const char *name);

/* 0 if the kernel has none. */
guint32 type_integer(const TypeTable *table, guint size, gboolean is_signed);

guint32 type_pointer_to(TypeTable *table, guint32 id);
guint32 type_array_of(TypeTable *table, guint32 id, guint32 count);

typedef struct {
    const char *name; /* belongs to the kernel's BTF */
    guint32 type;
    guint64 bit_offset;
    guint bit_size; /* 0 unless it is a bit field */
} TypeMember;

/* The TypeMembers of a struct or union, those of anonymous members included; otherwise none. */
GArray *type_members(const TypeTable *table, guint32 id);

/* The type of a variable that the BTF describes, or 0. */
guint32 type_of_variable(const TypeTable *table, const char *name, gboolean *per_cpu);
