/* What the host reads of BPF maps, against what bpftool reads of them inside the guest. */
#include "host/bpf/entries.h"
#include "host/bpf/globals.h"
#include "runner/machine/agent/payload.h"
#include "runner/machine/machine.h"
#include "tests/support/live.h"
#include "tests/vm/sched/kernels.h"

#define MAPS_KEPT 82 /* by fill_maps */

typedef struct {
    BpfView *view;
    GPtrArray *maps;
    const BpfMap *map;
    GHashTable *wanted; /* bpftool's entries of @map that have not been met yet, by key */
    guint compared;
} Comparison;

static JsonNode *fill_maps(Machine *machine)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Payload) payload = payload_new(machine_agent(machine), NULL);
    g_autofree char *bpftool = g_find_program_in_path("bpftool");
    if (!bpftool && !g_file_test("/usr/sbin/bpftool", G_FILE_TEST_IS_EXECUTABLE))
        test_skip("bpftool is not installed");
    const char *argv[] = {test_build_path("tests/schedulers/fill_maps"), test_scheduler("maps"),
                          bpftool ? bpftool : "/usr/sbin/bpftool", NULL};
    for (guint i = 0; argv[i]; i++) {
        argv[i] = test_keep(payload_add_path(payload, argv[i], NULL, &error));
        assert_no_error(error);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) err = g_string_new(NULL);
    int status = agent_run(machine_agent(machine), &(SpawnSpec){.argv = argv}, out, err, &error);
    assert_no_error(error);
    ck_assert_msg(status == 0, "status %d: %.500s%s", status, err->str,
                  out->str + out->len - MIN(out->len, 400));
    return json_parse(out->str);
}

/* bpftool prints bytes as ["0x01", "0xff"]. */
static char *their_bytes(JsonNode *bytes)
{
    GString *hex = g_string_new(NULL);
    JsonArray *array = json_node_get_array(bytes);
    for (guint i = 0; i < json_array_get_length(array); i++)
        g_string_append(hex, json_array_get_string_element(array, i) + 2);
    return test_keep(g_string_free(hex, FALSE));
}

static char *our_bytes(const void *bytes, gsize size)
{
    g_autoptr(JsonNode) node = typed_value_json(&(TypedValue){.bytes = bytes, .size = size});
    return test_keep(json_node_dup_string(node));
}

/* bpftool prints bit fields in hexadecimal, and a data section as an array of its variables. */
static void assert_same_value(JsonNode *ours, JsonNode *theirs)
{
    if (JSON_NODE_HOLDS_OBJECT(ours)) {
        JsonObject *object = json_node_get_object(ours);
        g_autoptr(GList) names = json_object_get_members(object);
        ck_assert_uint_eq(g_list_length(names), json_object_get_size(json_node_get_object(theirs)));
        for (const GList *name = names; name; name = name->next)
            assert_same_value(json_object_get_member(object, name->data),
                              json_find(theirs, "%s", (char *)name->data));
    } else if (json_node_get_value_type(ours) == G_TYPE_INT64 && json_node_get_string(theirs)) {
        ck_assert_int_eq(json_node_get_int(ours),
                         g_ascii_strtoll(json_node_get_string(theirs), NULL, 16));
    } else {
        ck_assert_str_eq(test_keep(json_to_string(ours, FALSE)),
                         test_keep(json_to_string(theirs, FALSE)));
    }
}

static void compare_value(Comparison *comparison, const void *bytes, JsonNode *theirs,
                          const char *path)
{
    const BpfMap *map = comparison->map;
    ck_assert_str_eq(our_bytes(bytes, map->value_size), their_bytes(json_find(theirs, "%s", path)));
    comparison->compared++;
    if (!map->key_type_id)
        return;
    TypedValue value = {bpf_view_types(comparison->view, map, NULL), map->value_type_id, bytes,
                        map->value_size};
    g_autoptr(JsonNode) ours = typed_value_json(&value);
    assert_same_value(ours, json_find(theirs, "formatted %s", path));
}

static gboolean compare_entry(const BpfEntry *entry, void *data)
{
    Comparison *comparison = data;
    const char *key = our_bytes(entry->key, comparison->map->key_size);
    JsonNode *theirs = g_hash_table_lookup(comparison->wanted, key);
    ck_assert_msg(theirs, "bpftool found no key %s in %s", key, comparison->map->name);
    g_hash_table_remove(comparison->wanted, key);

    if (!bpf_entries_are_percpu(comparison->map)) {
        compare_value(comparison, entry->values, theirs, "value");
        return TRUE;
    }
    ck_assert_uint_eq(entry->value_count, json_length(theirs, "values"));
    for (guint cpu = 0; cpu < entry->value_count; cpu++)
        compare_value(comparison, bpf_entry_value(entry, cpu), theirs,
                      test_format("values[%u] value", cpu));
    return TRUE;
}

static void want(Comparison *comparison, JsonNode *output)
{
    if (JSON_NODE_HOLDS_OBJECT(output)) {
        gint32 pid = (gint32)json_number(output, "formatted value balance");
        g_hash_table_insert(comparison->wanted, our_bytes(&pid, sizeof pid), output);
        return;
    }
    JsonArray *entries = json_node_get_array(output);
    for (guint i = 0; i < json_array_get_length(entries); i++) {
        JsonNode *entry = json_array_get_element(entries, i);
        g_hash_table_insert(comparison->wanted, their_bytes(json_find(entry, "key")), entry);
    }
}

static void compare_map(Comparison *comparison, JsonArray *commands, const char *name, guint count)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    comparison->map = bpf_maps_find(comparison->maps, name);
    comparison->wanted = wanted;
    ck_assert_msg(comparison->map, "no map is called %s", name);
    for (guint i = 2; i < json_array_get_length(commands) - 1; i++) {
        JsonNode *command = json_array_get_element(commands, i);
        if (strcmp(json_text(command, "command[3]"), comparison->map->name) == 0)
            want(comparison, json_find(command, "output"));
    }
    ck_assert_uint_eq(g_hash_table_size(wanted), count);
    if (!bpf_entries_visit(comparison->view, comparison->map, compare_entry, comparison, &error))
        assert_no_error(error);
    ck_assert_uint_eq(g_hash_table_size(wanted), 0);
}

static void compare_lists(const Comparison *comparison, JsonArray *commands)
{
    JsonNode *maps = json_array_get_element(commands, 0);
    ck_assert_uint_ge(comparison->maps->len, MAPS_KEPT);
    /* After these come maps that libbpf and bpftool made and closed, which may linger. */
    for (guint i = 0; i < MAPS_KEPT; i++) {
        const BpfMap *map = comparison->maps->pdata[i];
        JsonNode *theirs = json_find(maps, "output[%u]", i);
        g_autoptr(BpfMap) again = bpf_view_map(comparison->view, map->id, NULL);
        ck_assert_uint_eq(again->addr.value, map->addr.value);
        ck_assert_uint_eq(map->id, json_number(theirs, "id"));
        ck_assert_str_eq(map->name, json_text(theirs, "name"));
        ck_assert_str_eq(map->type_name, json_text(theirs, "type"));
        ck_assert_uint_eq(map->max_entries, json_number(theirs, "max_entries"));
    }

    g_autoptr(GPtrArray) programs = bpf_view_programs(comparison->view, NULL);
    JsonNode *theirs = json_find(json_array_get_element(commands, 1), "output[name=uses_two_maps]");
    guint index = 0;
    while (((BpfProgram *)programs->pdata[index])->id != json_number(theirs, "id"))
        ck_assert_uint_lt(++index, programs->len);
    const BpfProgram *program = programs->pdata[index];
    ck_assert_str_eq(program->name, "uses_two_maps");
    ck_assert_str_eq(program->type_name, json_text(theirs, "type"));
    ck_assert_uint_eq(program->code_bytes, json_number(theirs, "bytes_jited"));
    ck_assert_uint_eq(program->map_ids->len, json_length(theirs, "map_ids"));
    ck_assert_uint_eq(g_array_index(program->map_ids, guint32, 1),
                      json_number(theirs, "map_ids[1]"));
}

static void assert_global(const Comparison *comparison, const char *path, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(BpfGlobal) global = bpf_global_find(comparison->view, comparison->maps, path, &error);
    ck_assert_msg(global && bpf_global_read(comparison->view, global, &error), "%s", path);
    ck_assert_str_eq(test_keep(typed_value_text(&global->value, NULL)), expected);
}

static void compare_all(const char *spec)
{
    static const struct {
        const char *name;
        guint count;
    } maps[] = {{"array", 150},   {"cpu_array", 20},     {"hash", 40}, {"lazy_hash", 40},
                {"cpu_hash", 40}, {"lazy_cpu_hash", 40}, {"lru", 40},  {"cpu_lru", 40},
                {"tasks", 5},     {".data", 1},          {".bss", 1},  {"maps.rodata", 1}};
    g_autoptr(GError) error = NULL;
    g_autoptr(Machine) machine = live_boot(spec);

    JsonArray *commands = json_node_get_array(fill_maps(machine));
    ck_assert(machine_freeze(machine, NULL));

    g_autoptr(BpfView) view = bpf_view_new(machine_target(machine), &error);
    g_autoptr(GPtrArray) all = view ? bpf_view_maps(view, &error) : NULL;
    assert_no_error(error);
    Comparison comparison = {view, all};
    compare_lists(&comparison, commands);
    for (gsize i = 0; i < G_N_ELEMENTS(maps); i++)
        compare_map(&comparison, commands, maps[i].name, maps[i].count);
    assert_global(&comparison, "limit", "1234567890123");
    assert_global(&comparison, "zeros", "{0, 0, 0}");
    assert_global(&comparison, "first.mood", "MOOD_STUCK");
    assert_global(&comparison, "first.high", "70000");
    assert_global(&comparison, "first.steps[1]", "-8");
    test_report("%u values equal bpftool's", comparison.compared);
}

TEST_EACH(equal_bpftools, "debian:6.1", "default")
{
    compare_all(param);
}

SLOW_TEST_EACH(equal_bpftools_too, "debian:6.12", "debian:7.3", "small")
{
    compare_all(param);
}
