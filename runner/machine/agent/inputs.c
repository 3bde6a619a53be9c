#include "runner/machine/agent/inputs.h"

#include "runner/base/reason.h"

#include <sys/stat.h>

struct GuestInputs {
    JsonObject *recorded; /* or NULL */
    JsonObject *values;
    JsonArray *deliveries; /* each has a path and its files, in the order of first use */
    GPtrArray *asked;      /* for each of those, the path on this host */
};

GuestInputs *inputs_new(JsonObject *recorded)
{
    GuestInputs *inputs = g_new(GuestInputs, 1);
    *inputs = (GuestInputs){.recorded = recorded,
                            .values = json_object_new(),
                            .deliveries = json_array_new(),
                            .asked = g_ptr_array_new_with_free_func(g_free)};
    return inputs;
}

void inputs_free(GuestInputs *inputs)
{
    json_object_unref(inputs->values);
    json_array_unref(inputs->deliveries);
    g_ptr_array_unref(inputs->asked);
    g_free(inputs);
}

gboolean inputs_add_value(GuestInputs *inputs, const char *name, const char *value, GError **error)
{
    if (json_object_has_member(inputs->values, name))
        return TRUE;
    json_object_set_string_member(inputs->values, name, value);
    const char *was = json_in_string(json_in_object(inputs->recorded, "values"), name);
    return !was || g_str_equal(was, value) ||
           reason_fail(error, REASON_REPLAY_INPUT, name, "%s differs: it was %s, and here it is %s",
                       name, was, value);
}

static DigestText digest_of(const ListedFile *file)
{
    g_autoptr(Digest) digest = digest_new();
    digest_add_file(digest, file->source, file->size_bytes);
    return digest_text(digest);
}

static JsonObject *describe(const FileList *files, const char *path)
{
    JsonObject *delivery = json_object_new();
    JsonArray *entries = json_array_new();
    json_object_set_string_member(delivery, "path", path);
    json_object_set_array_member(delivery, "files", entries);
    for (guint i = 0; i < files->items->len; i++) {
        const ListedFile *file = files->items->pdata[i];
        JsonObject *entry = json_object_new();
        json_array_add_object_element(entries, entry);
        json_object_set_string_member(entry, "path", file->guest_path);
        if (S_ISLNK(file->mode))
            json_object_set_string_member(entry, "link", file->source);
        if (!S_ISREG(file->mode))
            continue;
        json_object_set_string_member(entry, "digest", digest_of(file).digits);
        json_object_set_int_member(entry, "mode", file->mode & 0777);
    }
    return delivery;
}

/* The regular files among @items, in order. */
static GQueue regular_files(const GPtrArray *items)
{
    GQueue files = G_QUEUE_INIT;
    for (guint i = 0; i < items->len; i++)
        if (S_ISREG(((const ListedFile *)items->pdata[i])->mode))
            g_queue_push_tail(&files, items->pdata[i]);
    return files;
}

/* @own is this host's file for @entry, or NULL if it has no more. */
static gboolean check_same(JsonObject *entry, const ListedFile *own, GError **error)
{
    const char *path = json_in_string(entry, "path");
    if (own && g_strcmp0(digest_of(own).digits, json_in_string(entry, "digest")) == 0)
        return TRUE;
    if (!own)
        return reason_fail(error, REASON_REPLAY_INPUT, path, "the file %s is missing here", path);
    if (g_str_equal(own->source, path))
        return reason_fail(error, REASON_REPLAY_INPUT, path, "the file %s has changed", path);
    return reason_fail(error, REASON_REPLAY_INPUT, path, "the file %s differs from %s as it was",
                       own->source, path);
}

/* The links and folders on the way to a file may be others here, so only the files are matched. */
static gboolean follow(JsonObject *delivery, const FileList *own, FileList *placed, GError **error)
{
    g_auto(GQueue) files = regular_files(own->items);
    for (guint i = 0; i < json_in_length(delivery, "files"); i++) {
        JsonObject *entry = json_in_object_at(delivery, "files", i);
        const char *path = json_in_string(entry, "path"), *link = json_in_string(entry, "link");
        if (!path)
            continue;
        if (!json_in_string(entry, "digest")) {
            file_list_add_special(placed, path, link ? S_IFLNK : S_IFDIR, link);
            continue;
        }
        const ListedFile *file = g_queue_pop_head(&files);
        if (!check_same(entry, file, error))
            return FALSE;
        double mode = json_in_number(entry, "mode");
        file_list_add_as(placed, file, path, mode >= 0 && mode <= 0777 ? (guint)mode : 0);
    }
    const ListedFile *extra = g_queue_peek_head(&files);
    return !extra || reason_fail(error, REASON_REPLAY_INPUT, extra->source,
                                 "the file %s was not there in the recorded run", extra->source);
}

gboolean inputs_add_files(GuestInputs *inputs, FileList *files, char **path, GError **error)
{
    guint index = inputs->asked->len;
    gboolean is_new = !g_ptr_array_find_with_equal_func(inputs->asked, *path, g_str_equal, &index);
    if (is_new)
        g_ptr_array_add(inputs->asked, g_strdup(*path));

    JsonObject *delivery = json_in_object_at(inputs->recorded, "deliveries", index);
    if (json_in_string(delivery, "path")) {
        g_autoptr(FileList) placed = file_list_new(files->layout);
        if (!follow(delivery, files, placed, error))
            return FALSE;
        FileList own = *files;
        *files = *placed;
        *placed = own;
        g_free(*path);
        *path = g_strdup(json_in_string(delivery, "path"));
    }
    if (is_new)
        json_array_add_object_element(inputs->deliveries, describe(files, *path));
    return TRUE;
}

void inputs_write(const GuestInputs *inputs, JsonOut *out, const char *key)
{
    g_autoptr(JsonNode) values = json_node_init_object(json_node_alloc(), inputs->values);
    g_autoptr(JsonNode) deliveries = json_node_init_array(json_node_alloc(), inputs->deliveries);
    json_out_object(out, key);
    json_out_node(out, "values", values);
    json_out_node(out, "deliveries", deliveries);
    json_out_end(out);
}
