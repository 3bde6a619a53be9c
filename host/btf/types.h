/* The types of a kernel, a module or a BPF object, from its BTF. No layout is written down anywhere
 * else, and only this folder reads BTF.
 *
 * BTF is untrusted: it comes from a guest's memory or from a snapshot. An id that leads nowhere, or
 * round in a circle, counts as 0, which is void. Names belong to the Types, and may hold any bytes.
 */
#pragma once

#include "host/base/error.h"

#include <bpf/btf.h> /* for BTF_KIND_* */

/* Use it from one thread at a time: it indexes names when they are first looked up. */
typedef struct Types Types;

/* Parses the raw BTF of a kernel or a BPF object, and keeps a reference to it. */
Types *types_new(GBytes *btf, GError **error);

/* Parses a module's BTF, which continues that of its @kernel. The result has the types of both, and
 * finds the module's first. Borrows @kernel. */
Types *types_new_module(const Types *kernel, GBytes *btf, GError **error);

/* Has the types of @base, which it borrows, and takes type_pointer_to() and type_array_of(). */
Types *types_new_derived(const Types *base, GError **error);

void types_free(Types *types);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Types, types_free)

/* Whether these are a BPF object's, or derive from such, as opposed to having those of @kernel. */
gboolean types_are_apart_from(const Types *types, const Types *kernel);

/* What was parsed. */
GBytes *types_bytes(const Types *types);

/* Finding a type. Each gives its id, or 0. */

/* The type of @kind called @name. Unrelated structs can share a name; this is the largest. */
guint32 types_find(const Types *types, int kind, const char *name);

/* The BTF_KIND_FUNC_PROTO of the function @name. */
guint32 types_find_prototype(const Types *types, const char *name);

/* The type of the variable @name. */
guint32 types_find_variable(const Types *types, const char *name, gboolean *per_cpu);

/* Compilers spell C's own types differently, so these are found by @size: 1, 2, 4 or 8. */
guint32 types_find_integer(const Types *types, guint size, gboolean is_signed);

/* These add to Types from types_new_derived(). */
guint32 type_pointer_to(Types *derived, guint32 id);
guint32 type_array_of(Types *derived, guint32 id, guint32 count);

/* The name of every type of @kind that has one. Free the array with g_ptr_array_unref(). */
GPtrArray *types_names(const Types *types, int kind);

/* Enumerators. */

typedef struct {
    gint64 value;
    gboolean present;
} Constant;

Constant types_constant(const Types *types, const char *name);

/* The name that @value has in the enum called @enum_name, or NULL. */
const char *types_enumerator_name(const Types *types, const char *enum_name, gint64 value);

/* What a type is. */

/* @id without typedefs and qualifiers. A variable becomes its type, and a forward declaration its
 * definition, if there is one. */
guint32 type_resolve(const Types *types, guint32 id);

/* As C spells it, in printable ASCII: "struct rq *", "u64[4]". Free it with g_free(). */
char *type_spell(const Types *types, guint32 id);

/* The rest resolve @id first. */

int type_kind(const Types *types, guint32 id);
const char *type_name(const Types *types, guint32 id); /* "rq" for struct rq; or "" */
guint32 type_size(const Types *types, guint32 id);     /* 0 for void, a function, or over 4 GiB */
gboolean type_is_integer(const Types *types, guint32 id); /* or an enum, of up to 64 bits */
gboolean type_is_signed(const Types *types, guint32 id);
gboolean type_is_bool(const Types *types, guint32 id);
gboolean type_is_composite(const Types *types, guint32 id);
gboolean type_has_elements(const Types *types, guint32 id); /* a pointer or an array */
guint32 type_length(const Types *types, guint32 id);        /* of an array */

/* What a pointer points to, an array holds, or a prototype returns. */
guint32 type_element(const Types *types, guint32 id);

/* A member of a struct or union, a variable of a data section, or a parameter of a prototype. */
typedef struct {
    const char *name; /* or "" */
    guint32 type;
    guint64 bit_offset;
    guint bit_size; /* 0 unless it is a bit field */
} TypeMember;

/* The TypeMembers that have names, those inside anonymous members included. Never NULL. */
GArray *type_members(const Types *types, guint32 id);

/* The first of those that is called @name. It need not lie inside the type, if that is damaged. */
gboolean type_find_member(const Types *types, guint32 id, const char *name, TypeMember *out);

/* A prototype's TypeMembers. A final "..." has the type 0. Never NULL. */
GArray *type_parameters(const Types *types, guint32 id);
