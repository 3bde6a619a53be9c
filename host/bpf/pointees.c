#include "host/bpf/pointees.h"
#include "host/bpf/arena.h"
#include "host/btf/value_parts.h"

#define POINTEE_BYTES_MAX (64 << 10)
#define PARTS_MAX 4096  /* looked at, in all */
#define POINTERS_MAX 64 /* likewise: each costs a look at every map */

typedef struct {
    BpfView *view;
    GPtrArray *pointees;
    guint32 holder; /* the type of the pointee that is being searched, or 0 */
    guint parts_left, pointers_left;
} PointerSearch;

static void pointee_free(void *data)
{
    BpfPointee *pointee = data;
    g_free(pointee->path);
    g_free(pointee->copy);
    g_free(pointee->problem);
    g_free(pointee->open_name);
    g_clear_pointer(&pointee->open_elements, g_array_unref);
    g_free(pointee);
}

/* The flexible array that @type ends in, however deep. Appends its path to @name. */
static gboolean find_open_array(const Types *types, guint32 type, GString *name, TypeMember *out)
{
    *out = (TypeMember){.type = type};
    for (guint depth = 0; depth < VALUE_DEPTH_MAX && type_kind(types, out->type) == BTF_KIND_STRUCT;
         depth++) {
        g_autoptr(GArray) members = type_members(types, out->type);
        if (!members->len)
            return FALSE;
        TypeMember last = g_array_index(members, TypeMember, members->len - 1);
        g_string_append_printf(name, "%s%s", name->len ? "." : "", last.name);
        last.bit_offset += out->bit_offset;
        *out = last;
    }
    return type_kind(types, out->type) == BTF_KIND_ARRAY && type_length(types, out->type) == 0;
}

/* FALSE if they cannot be read. */
static gboolean read_elements(BpfView *view, BpfPointee *pointee, TypedValue element, gsize start)
{
    gsize end = start + POINTEE_OPEN_ELEMENTS * element.size;
    if (!element.size || end < pointee->value.size || end > POINTEE_BYTES_MAX)
        return FALSE;
    g_autofree guint8 *copy = g_malloc(end);
    if (!bpf_memory_read(view, pointee->addr, copy, end, NULL))
        return FALSE;
    pointee->open_elements = g_array_new(FALSE, FALSE, sizeof(TypedValue));
    for (gsize at = start; at < end; at += element.size) {
        element.bytes = copy + at;
        g_array_append_val(pointee->open_elements, element);
    }
    pointee->copy = g_steal_pointer(&copy);
    return TRUE;
}

static void read_pointee(BpfView *view, BpfPointee *pointee)
{
    TypedValue *value = &pointee->value;
    if (!value->size) {
        const Types *kernel = bpf_view_target(view)->types;
        TypedValue word = {.types = kernel,
                           .type_id = types_find_integer(kernel, sizeof(guint64), FALSE),
                           .size = sizeof(guint64)};
        if (!read_elements(view, pointee, word, 0))
            pointee->problem = g_strdup("it is not in allocated pages of its arena");
        return;
    }

    g_autoptr(GString) name = g_string_new(NULL);
    TypeMember open;
    if (find_open_array(value->types, value->type_id, name, &open)) {
        TypedValue element = {.types = value->types,
                              .type_id = type_element(value->types, open.type)};
        element.size = type_size(element.types, element.type_id);
        if (read_elements(view, pointee, element, open.bit_offset / 8))
            pointee->open_name = g_strdup(name->str);
    }
    g_autoptr(GError) error = NULL;
    if (!pointee->copy)
        pointee->copy = g_malloc(value->size);
    if (bpf_memory_read(view, pointee->addr, pointee->copy, value->size, &error))
        value->bytes = pointee->copy;
    else
        pointee->problem = g_strdup(error->message);
}

static void follow(PointerSearch *search, const ValueParts *pointer, const char *path)
{
    const Types *types = pointer->value.types;
    guint32 type = type_resolve(types, type_element(types, pointer->value.type_id));
    guint32 size = type_size(types, type);
    if (!pointer->bits || size > POINTEE_BYTES_MAX || (type && type == search->holder) ||
        search->pointees->len == POINTEES_MAX || search->pointers_left == 0)
        return;
    search->pointers_left--;
    VirtAddr addr = bpf_arena_pointer(search->view, pointer->bits);
    for (guint i = 0; i < search->pointees->len; i++)
        if (((const BpfPointee *)search->pointees->pdata[i])->addr.value == addr.value)
            return;
    if (!addr.value)
        return;
    BpfPointee *pointee = g_new(BpfPointee, 1);
    *pointee = (BpfPointee){.path = g_strdup(path),
                            .addr = addr,
                            .value = {.types = types, .type_id = type, .size = size}};
    read_pointee(search->view, pointee);
    g_ptr_array_add(search->pointees, pointee);
}

/* @selector stands between @path and the name of a member. */
static void search_value(PointerSearch *search, const TypedValue *value, const char *path,
                         const char *selector, guint depth)
{
    ValueParts parts = value_parts(value);
    if (parts.shape == VALUE_SHAPE_POINTER)
        follow(search, &parts, path);
    if ((parts.shape != VALUE_SHAPE_RECORD && parts.shape != VALUE_SHAPE_ARRAY) ||
        depth == VALUE_DEPTH_MAX)
        return;
    for (guint i = 0; i < parts.count && search->parts_left > 0; i++) {
        search->parts_left--;
        const char *name;
        TypedValue part = value_part(&parts, i, &name, NULL);
        gboolean is_element = parts.shape == VALUE_SHAPE_ARRAY;
        g_autofree char *inner = is_element ? g_strdup_printf("%s[%u]", path, i)
                                            : g_strconcat(path, *name ? selector : "", name, NULL);
        search_value(search, &part, inner, is_element || *name ? "." : selector, depth + 1);
    }
}

GPtrArray *bpf_pointees_read(BpfView *view, const TypedValue *value)
{
    PointerSearch search = {.view = view,
                            .pointees = g_ptr_array_new_with_free_func(pointee_free),
                            .parts_left = PARTS_MAX,
                            .pointers_left = POINTERS_MAX};
    search_value(&search, value, "", "", 0);
    /* What lies further out is mostly other tasks' state. */
    for (guint i = 0, nearest = search.pointees->len; i < nearest; i++) {
        const BpfPointee *pointee = search.pointees->pdata[i];
        search.holder = pointee->value.type_id;
        if (pointee->value.bytes)
            search_value(&search, &pointee->value, pointee->path, *pointee->path ? "->" : "", 0);
    }
    return search.pointees;
}
