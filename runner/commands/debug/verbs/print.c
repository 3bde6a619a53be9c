/* The commands that take an expression. */
#include "runner/commands/debug/verbs/print.h"

#include "runner/base/text.h"
#include "runner/commands/debug/verbs/commands.h"

#define STRING_MAX 256

typedef struct {
    GuestView *guest;
    const Types *types;
} PointerContext;

/* The text behind a char pointer, or else the symbol that a pointer points into. */
static char *describe_pointer(guint64 address, guint32 type, void *data)
{
    const PointerContext *context = data;
    guint32 element = type_resolve(context->types, type_element(context->types, type));
    g_autofree char *element_name = type_spell(context->types, element);
    g_autofree char *text = NULL;
    if (address && g_str_equal(element_name, "char"))
        text = address_space_read_string(guest_view_target(context->guest)->space, virt(address),
                                         STRING_MAX, NULL);
    if (text) {
        g_autofree char *escaped = g_strescape(text, NULL);
        return g_strdup_printf("\"%s\"%s", escaped, strlen(text) == STRING_MAX ? "..." : "");
    }
    g_autofree char *symbol =
        symbolizer_name(guest_view_symbolizer(context->guest), virt(address), FALSE);
    g_autofree char *safe = symbol ? text_safe(symbol) : NULL;
    return safe ? g_strdup_printf("<%s>", safe) : NULL;
}

static void write_value_json(const ExprValue *value, PointerContext *context, JsonOut *json)
{
    g_autofree char *address =
        value->in_memory ? g_strdup_printf(ADDR_FORMAT, value->addr.value) : NULL;
    g_autoptr(JsonNode) node = typed_value_json(&value->typed);
    json_out_string(json, "address", address);
    json_out_node(json, "value", node);
    if (type_kind(context->types, value->typed.type_id) == BTF_KIND_PTR) {
        guint64 pointer;
        memcpy(&pointer, value->typed.bytes, sizeof pointer);
        g_autofree char *target = describe_pointer(pointer, value->typed.type_id, context);
        json_out_string(json, "points_to", target);
    }
}

char *print_value_text(GuestView *guest, const ExprResult *result, guint cpu, gboolean hex)
{
    PointerContext context = {.guest = guest, .types = result->types};
    ValueStyle style = {.hex = hex, .describe_pointer = describe_pointer, .data = &context};
    return typed_value_text(&g_array_index(result->values, ExprValue, cpu).typed, &style);
}

static gboolean print(Debugger *debugger, const char *text, gboolean hex, const SectionOut *out,
                      GError **error)
{
    GuestView *guest = debugger_look(debugger, error);
    g_autoptr(ExprResult) result = guest ? expr_evaluate(debugger->scope, text, error) : NULL;
    if (!result)
        return FALSE;
    PointerContext context = {.guest = guest, .types = result->types};
    g_autofree char *type = type_spell(result->types, result->type);
    for (guint i = 0; out->text && i < result->values->len; i++) {
        g_autofree char *value = print_value_text(guest, result, i, hex);
        if (result->per_cpu)
            g_string_append_printf(out->text, "cpu %u: ", i);
        g_string_append_printf(out->text, "(%s) %s\n", type, value);
    }
    if (!out->json)
        return TRUE;

    json_out_object(out->json, out->key);
    json_out_string(out->json, "type", type);
    if (result->per_cpu) {
        json_out_array(out->json, "per_cpu");
        for (guint i = 0; i < result->values->len; i++) {
            json_out_object(out->json, NULL);
            write_value_json(&g_array_index(result->values, ExprValue, i), &context, out->json);
            json_out_end(out->json);
        }
        json_out_end(out->json);
    } else {
        write_value_json(&g_array_index(result->values, ExprValue, 0), &context, out->json);
    }
    json_out_end(out->json);
    return TRUE;
}

gboolean command_print(Debugger *debugger, const char *argument, const SectionOut *out,
                       GError **error)
{
    return print(debugger, argument, FALSE, out, error);
}

gboolean command_print_hex(Debugger *debugger, const char *argument, const SectionOut *out,
                           GError **error)
{
    return print(debugger, argument, TRUE, out, error);
}

static void write_member(const ExprResult *result, const TypeMember *member, const SectionOut *out)
{
    g_autofree char *type = type_spell(result->types, member->type),
                    *name = text_safe(member->name);
    if (out->text) {
        g_string_append_printf(out->text, "%7" G_GUINT64_FORMAT "  %-28s %s",
                               member->bit_offset / 8, name, type);
        g_string_append_printf(out->text, member->bit_size ? " : %u\n" : "\n", member->bit_size);
    }
    if (out->json) {
        json_out_object(out->json, NULL);
        json_out_string(out->json, "name", member->name);
        json_out_string(out->json, "type", type);
        json_out_uint(out->json, "offset_bits", member->bit_offset);
        json_out_uint(out->json, "size_bits",
                      member->bit_size ? member->bit_size
                                       : (guint64)type_size(result->types, member->type) * 8);
        json_out_end(out->json);
    }
}

gboolean command_type(Debugger *debugger, const char *argument, const SectionOut *out,
                      GError **error)
{
    g_autoptr(ExprResult) result =
        debugger_look(debugger, error) ? expr_type(debugger->scope, argument, error) : NULL;
    if (!result)
        return FALSE;
    guint32 type = result->type;
    g_autofree char *name = type_spell(result->types, type);
    guint64 size = type_size(result->types, type);
    if (out->text)
        g_string_append_printf(out->text, "%s, %" G_GUINT64_FORMAT " bytes\n", name, size);
    if (out->json) {
        json_out_object(out->json, out->key);
        json_out_string(out->json, "type", name);
        json_out_uint(out->json, "size_bytes", size);
        json_out_array(out->json, "members");
    }
    if (type_kind(result->types, type) == BTF_KIND_PTR)
        type = type_element(result->types, type);
    g_autoptr(GArray) members = type_members(result->types, type);
    for (guint i = 0; i < members->len; i++)
        write_member(result, &g_array_index(members, TypeMember, i), out);
    if (out->json) {
        json_out_end(out->json);
        json_out_end(out->json);
    }
    return TRUE;
}
