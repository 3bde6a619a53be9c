/* Takes a TypedValue apart, checking each step against the BTF and the bytes at hand. */
#pragma once

#include "host/btf/value.h"

#define VALUE_DEPTH_MAX 32
#define VALUE_PARTS_MAX 200000 /* in one value: nested unions can multiply without end */

typedef enum {
    VALUE_SHAPE_UNREADABLE,
    VALUE_SHAPE_BYTES, /* of no type, or an integer wider than 64 bits */
    VALUE_SHAPE_BOOL,
    VALUE_SHAPE_SIGNED,
    VALUE_SHAPE_UNSIGNED,
    VALUE_SHAPE_FLOAT,
    VALUE_SHAPE_POINTER,
    VALUE_SHAPE_TEXT, /* an array of char with only zeros or text up to its first NUL */
    VALUE_SHAPE_ARRAY,
    VALUE_SHAPE_RECORD, /* a struct, a union or a data section */
} ValueShape;

typedef struct {
    ValueShape shape;
    TypedValue value;       /* with typedefs and qualifiers removed, and cut to its type's size */
    guint64 bits;           /* of a scalar, with the sign extended */
    double number;          /* the same as a number */
    const char *enumerator; /* that it equals, or NULL */
    guint count;            /* elements, members, or bytes of text */
} ValueParts;

/* A value with no bytes has only a shape and a count; an array of char is then VALUE_SHAPE_ARRAY.
 */
ValueParts value_parts(const TypedValue *value);

/* Element or member @index of an array, text or record. A part that lies outside the whole has no
 * size. @name, which is "" for an anonymous member, and @offset, in bytes, may be NULL. */
TypedValue value_part(const ValueParts *whole, guint index, const char **name, gsize *offset);

/* The @member of @whole, as value_part() would give it. */
TypedValue value_member(const ValueParts *whole, const TypeMember *member, gsize *offset);

/* Appends @size bytes with C's escapes for all but printable ASCII. */
void value_append_escaped(GString *text, const char *bytes, gsize size);

/* Two hexadecimal digits for each byte. Free with g_free(). */
char *value_hex(const TypedValue *value);
