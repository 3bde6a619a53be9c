#include "runner/run/parse/figure.h"

#include <math.h>
#include <yajl/yajl_parse.h>

#define JSON_MAX_DEPTH 64
#define QUOTED_MAX_BYTES 40

void combination_add(Combination *combination, double value)
{
    combination->min = combination->count ? MIN(combination->min, value) : value;
    combination->max = combination->count ? MAX(combination->max, value) : value;
    combination->sum += value;
    combination->count++;
}

double combination_value(const Combination *combination, Combine how)
{
    const double values[] = {[COMBINE_SUM] = combination->sum,
                             [COMBINE_MEAN] = combination->sum / MAX((double)combination->count, 1),
                             [COMBINE_MIN] = combination->min,
                             [COMBINE_MAX] = combination->max};
    return combination->count ? values[how] : NAN;
}

typedef struct {
    const FigureSpec *spec;
    Combination values;
    char *not_a_number; /* the first such text, which spoils the figure */
} Findings;

static void findings_clear(Findings *found)
{
    g_clear_pointer(&found->not_a_number, g_free);
    found->values = (Combination){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)

static void take_number(Findings *found, const char *text, size_t size)
{
    g_autofree char *copy = g_strndup(text, size);
    gboolean whole = strlen(copy) == size;
    char *end;
    double value = g_ascii_strtod(g_strstrip(copy), &end);

    if (whole && end != copy && !*end && isfinite(value))
        combination_add(&found->values, value);
    else if (!found->not_a_number)
        found->not_a_number = g_utf8_make_valid(copy, (gssize)strnlen(copy, QUOTED_MAX_BYTES));
}

static char *search_by_regex(Findings *found, const char *text, size_t size)
{
    const FigureSpec *spec = found->spec;
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;

    for (gboolean more = g_regex_match_full(spec->regex, text, (gssize)size, 0, 0, &match, &error);
         more; more = g_match_info_next(match, &error)) {
        int start = -1, end = -1;
        if (!g_match_info_fetch_pos(match, 1, &start, &end) || start < 0)
            continue;
        if (!spec->combine_is_written)
            findings_clear(found);
        take_number(found, text + start, end - start);
    }
    if (error)
        return g_strdup(error->message);
    return found->values.count || found->not_a_number
               ? NULL
               : g_strdup_printf("nothing matches the regex '%s'", spec->source);
}

typedef struct {
    gboolean is_array;
    guint64 index; /* of the next item */
} JsonLevel;

/* Follows the path through YAJL's events, so that no tree is built from a guest's text. */
typedef struct {
    Findings *found;
    guint path_length;
    JsonLevel levels[JSON_MAX_DEPTH];
    guint depth;
    guint matched; /* how many steps of the path lead to the present value */
    guint deepest; /* the most that ever did */
} JsonWalk;

static void enter_member(JsonWalk *walk, const char *name, size_t size)
{
    guint place = walk->depth - 1;

    walk->matched = MIN(walk->matched, place);
    if (walk->matched < place || place >= walk->path_length)
        return;
    const char *step = walk->found->spec->json_path[place];
    walk->matched +=
        g_str_equal(step, "*") || (strlen(step) == size && memcmp(step, name, size) == 0);
    walk->deepest = MAX(walk->deepest, walk->matched);
}

static int on_key(void *walk, const unsigned char *name, size_t size)
{
    enter_member(walk, (const char *)name, size);
    return TRUE;
}

static int on_value(void *data, const char *text, size_t size)
{
    JsonWalk *walk = data;

    if (walk->depth && walk->levels[walk->depth - 1].is_array) {
        g_autofree char *index =
            g_strdup_printf("%" G_GUINT64_FORMAT, walk->levels[walk->depth - 1].index++);
        enter_member(walk, index, strlen(index));
    }
    if (walk->depth == walk->path_length && walk->matched == walk->path_length)
        take_number(walk->found, text, size);
    return TRUE;
}

static int on_string(void *walk, const unsigned char *text, size_t size)
{
    return on_value(walk, (const char *)text, size);
}

static int on_word(void *walk, const char *word)
{
    return on_value(walk, word, strlen(word));
}

static int on_null(void *walk)
{
    return on_word(walk, "null");
}

static int on_boolean(void *walk, int value)
{
    return on_word(walk, value ? "true" : "false");
}

static int open_container(JsonWalk *walk, gboolean is_array)
{
    on_word(walk, is_array ? "[...]" : "{...}");
    if (walk->depth == JSON_MAX_DEPTH)
        return FALSE;
    walk->levels[walk->depth++] = (JsonLevel){.is_array = is_array};
    return TRUE;
}

static int on_object(void *walk)
{
    return open_container(walk, FALSE);
}

static int on_array(void *walk)
{
    return open_container(walk, TRUE);
}

static int on_end(void *walk)
{
    ((JsonWalk *)walk)->depth--;
    return TRUE;
}

/* Reads the document at the start of @text, and says what is wrong with it, or NULL. */
static char *walk_document(JsonWalk *walk, const char *text, size_t size, size_t *consumed)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_value,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_end};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, walk);
    char *fault = NULL;

    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_config(parser, yajl_allow_trailing_garbage, 1);
    yajl_status status = yajl_parse(parser, (const unsigned char *)text, size);
    *consumed = yajl_get_bytes_consumed(parser);
    if (status == yajl_status_client_canceled) {
        fault = g_strdup_printf("it is over %d levels deep", JSON_MAX_DEPTH);
    } else if (status != yajl_status_ok || yajl_complete_parse(parser) != yajl_status_ok) {
        unsigned char *message = yajl_get_error(parser, FALSE, NULL, 0);
        fault = g_strchomp(g_strdup((char *)message));
        yajl_free_error(parser, message);
    }
    yajl_free(parser);
    return fault;
}

/* Programs print notes around their JSON, so a document is whatever begins a line with a bracket.
 * One that is indented may be a part of a damaged document, and counts only as the first. */
static const char *find_document(const char *from, const char *text, const char *end)
{
    const char *first = text;

    while (from == text && first < end && g_ascii_isspace(*first))
        first++;
    for (; from < end; from++)
        if ((*from == '{' || *from == '[') && (from == first || from[-1] == '\n'))
            return from;
    return NULL;
}

/* Of several documents, such as a program's reports of its progress, the last with the path. */
static char *search_by_path(Findings *found, const char *text, size_t size)
{
    const FigureSpec *spec = found->spec;
    const char *end = text + size, *from = text;
    g_autofree char *why = NULL;

    for (const char *start; (start = find_document(from, text, end));) {
        g_auto(Findings) own = {.spec = spec};
        JsonWalk walk = {.found = &own, .path_length = g_strv_length((char **)spec->json_path)};
        size_t consumed;
        g_autofree char *fault = walk_document(&walk, start, end - start, &consumed);
        gboolean has_path = walk.deepest == walk.path_length;
        from = start + CLAMP(consumed - (fault != NULL), 1, (size_t)(end - start));
        /* A line such as "[info] starting" is no damaged report. */
        if (fault && (*start == '{' || walk.deepest > 1 || has_path))
            return g_strdup_printf("the JSON is malformed: %s", fault);
        if (has_path) {
            findings_clear(found);
            found->values = own.values;
            found->not_a_number = g_steal_pointer(&own.not_a_number);
        } else if (!fault) {
            g_free(why);
            why = g_strdup_printf("the JSON has no \"%s\" on the path %s",
                                  spec->json_path[walk.deepest], spec->source);
        }
    }
    if (found->values.count || found->not_a_number)
        return NULL;
    return why ? g_steal_pointer(&why) : g_strdup("there is no JSON");
}

double figure_find(const FigureSpec *spec, const char *text, size_t size, char **why)
{
    g_auto(Findings) found = {.spec = spec};

    *why = (spec->regex ? search_by_regex : search_by_path)(&found, size ? text : "", size);
    double value = combination_value(&found.values, spec->combine) * spec->scale;
    if (!*why && found.not_a_number)
        *why = g_strdup_printf("%s gives \"%s\", which is not a number", spec->source,
                               found.not_a_number);
    else if (!*why && !isfinite(value))
        *why = g_strdup("the number is too large");
    return *why ? NAN : value;
}
