/* Renders a value of any BTF type, the kernel's or a BPF object's. The BTF and the bytes are both
 * untrusted: what does not fit, or nests too deeply, is shown as unreadable. */
#pragma once

#include "host/btf/types.h"

#include <json-glib/json-glib.h>

typedef struct {
    const Types *types; /* NULL, like a @type_id of 0, shows plain bytes */
    guint32 type_id;
    const void *bytes;
    gsize size;
    guint8 bit_offset; /* of a bit field, from @bytes */
    guint8 bit_size;   /* 0 unless it is a bit field */
} TypedValue;

typedef struct {
    gboolean one_line;  /* otherwise what does not fit a line gets one for each member */
    gboolean hex;       /* integers in hexadecimal */
    guint max_elements; /* shown of each array, a run of equal ones counting once; 0 for 200 */
    /* Optional: text to put after a pointer, such as "<init_task>", or NULL. It is freed, and
     * must be safe to show. @type_id is the pointer's type. */
    char *(*describe_pointer)(guint64 address, guint32 type_id, void *data);
    void *data;
} ValueStyle;

/* C-like text in printable ASCII, with no final newline: {pid = 1, comm = "init"}. @style may be
 * NULL. Free with g_free(). */
char *typed_value_text(const TypedValue *value, const ValueStyle *style);

/* Structs and unions become objects (anonymous members are merged in), char arrays that hold text
 * strings, enums their names, pointers "0x..." strings, and plain bytes a string of hex digits.
 * JsonNode has no unsigned integers, so one above G_MAXINT64 is a string of decimal digits. */
JsonNode *typed_value_json(const TypedValue *value);

/* An integer, bool, enum, bit field or float as a number. FALSE for any other type. */
gboolean typed_value_number(const TypedValue *value, double *out);
