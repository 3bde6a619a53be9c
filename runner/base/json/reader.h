/* Reads JSON as a stream, keeping only what is asked for. YAJL does the parsing; this only gathers
 * its events into json-glib's nodes. json-glib's own parser takes a whole document and makes one
 * tree of it, which for the result of 10,000 cgroups would take gigabytes. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdio.h>

typedef void (*JsonVisit)(JsonObject *element, void *data);

typedef struct {
    const char *const *only; /* the top-level members to keep, or NULL for all */
    const char *const *skip; /* those to leave out, or NULL */
    /* The objects in this top-level array go to @visit one at a time, and are not kept. */
    const char *each;
    JsonVisit visit;
    void *data;
    /* Other arrays are cut to this many items, unless it is 0. The result's "omitted" then maps the
     * name of each array that was cut to the number of items it lost. */
    guint max_items;
    /* At any depth: the arrays to leave out, and the only numbers to keep. Either may be NULL. */
    const char *const *skip_arrays;
    const char *const *only_numbers;
} JsonIn;

/* Reads a file that holds one object. */
JsonObject *json_in_file(const char *path, const JsonIn *how, GError **error);

/* Reads the object on the next line of @file. Passes the whole line even if that fails. */
JsonObject *json_in_line(FILE *file, const JsonIn *how, GError **error);

/* Where @object is NULL, or the member is missing or of another type, these give NULL, NaN, FALSE
 * or 0. A report has to survive whatever a file holds. */
JsonObject *json_in_object(JsonObject *object, const char *name);
const char *json_in_string(JsonObject *object, const char *name);
double json_in_number(JsonObject *object, const char *name);
gboolean json_in_bool(JsonObject *object, const char *name);
guint json_in_length(JsonObject *object, const char *name);
JsonObject *json_in_object_at(JsonObject *object, const char *name, guint index);
const char *json_in_string_at(JsonObject *object, const char *name, guint index);

/* The names of the members, in the file's order; none for a NULL @object. Free only the list. */
GList *json_in_names(JsonObject *object);
