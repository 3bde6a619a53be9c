#include "host/expr/syntax.h"

#include <errno.h>

typedef struct {
    TypeSources *sources;
    Types *types; /* of the type that was parsed last */
    const char *text;
    const char *at; /* always at the start of a token */
    guint depth;
    GError **error;
} ExprParser;

static const struct {
    const char *token;
    guint precedence;
} binary_operators[] = {
    /* Longer tokens first. */
    {.token = "||", .precedence = 1}, {.token = "&&", .precedence = 2},
    {.token = "==", .precedence = 6}, {.token = "!=", .precedence = 6},
    {.token = "<=", .precedence = 7}, {.token = ">=", .precedence = 7},
    {.token = "<<", .precedence = 8}, {.token = ">>", .precedence = 8},
    {.token = "|", .precedence = 3},  {.token = "^", .precedence = 4},
    {.token = "&", .precedence = 5},  {.token = "<", .precedence = 7},
    {.token = ">", .precedence = 7},  {.token = "@", .precedence = 9},
    {.token = "+", .precedence = 10}, {.token = "-", .precedence = 10},
    {.token = "*", .precedence = 11}, {.token = "/", .precedence = 11},
    {.token = "%", .precedence = 11},
};

static ExprNode *parse_binary(ExprParser *parser, guint lowest_precedence);
static ExprNode *parse_unary(ExprParser *parser);

void node_free(ExprNode *node)
{
    for (guint i = 0; i < node->count; i++)
        node_free(node->operands[i]);
    g_free(node->text);
    g_free(node);
}

static void advance(ExprParser *parser, size_t length)
{
    parser->at += length;
    while (g_ascii_isspace(*parser->at))
        parser->at++;
}

static guint column(const ExprParser *parser)
{
    return parser->at - parser->text + 1;
}

static size_t word_length(const ExprParser *parser)
{
    size_t length = 0;
    while (syntax_is_name_char(parser->at[length]))
        length++;
    return length;
}

static gboolean accept(ExprParser *parser, const char *token)
{
    size_t length = strlen(token);
    if (strncmp(parser->at, token, length) != 0 ||
        (syntax_is_name_char(*token) && word_length(parser) != length))
        return FALSE;
    advance(parser, length);
    return TRUE;
}

static void *expected(const ExprParser *parser, const char *what)
{
    if (*parser->at)
        (void)expr_fail(parser->error, "column %u: expected %s, not \"%.*s\"", column(parser), what,
                        (int)MAX(word_length(parser), 1), parser->at);
    else
        (void)expr_fail(parser->error, "column %u: expected %s, but the expression ends",
                        column(parser), what);
    return NULL;
}

static gboolean expect(ExprParser *parser, const char *token)
{
    g_autofree char *quoted = g_strdup_printf("\"%s\"", token);
    return accept(parser, token) || expected(parser, quoted);
}

static char *take_name(ExprParser *parser, const char *what)
{
    size_t length = word_length(parser);
    if (length == 0 || g_ascii_isdigit(*parser->at))
        return expected(parser, what);
    char *name = g_strndup(parser->at, length);
    advance(parser, length);
    return name;
}

static gboolean take_number(ExprParser *parser, guint64 *out)
{
    if (!g_ascii_isdigit(*parser->at))
        return expected(parser, "a number") != NULL;
    size_t length = word_length(parser);
    char *end;
    errno = 0;
    *out = g_ascii_strtoull(parser->at, &end, 0);
    if (errno || end + strspn(end, "uUlL") != parser->at + length)
        return expr_fail(parser->error, "column %u: \"%.*s\" is not a 64-bit number%s",
                         column(parser), (int)length, parser->at,
                         errno ? "" : "; write hexadecimal with 0x");
    advance(parser, length);
    return TRUE;
}

static gboolean too_deep(const ExprParser *parser)
{
    return expr_fail(parser->error, "the expression is nested more than %d deep", EXPR_DEPTH_MAX);
}

static ExprNode *node_new(const ExprParser *parser, ExprNodeKind kind)
{
    ExprNode *node = g_new0(ExprNode, 1);
    node->kind = kind;
    node->column = column(parser);
    return node;
}

/* Takes @operand, which is NULL if parsing it failed. */
static gboolean add_operand(const ExprParser *parser, ExprNode *node, ExprNode *operand)
{
    if (!operand)
        return FALSE;
    node->operands[node->count++] = operand;
    node->height = MAX(node->height, operand->height + 1);
    return node->height <= EXPR_DEPTH_MAX || too_deep(parser);
}

/* Types */

static const struct {
    const char *keyword;
    int kinds[2];
} tags[] = {
    {.keyword = "struct", .kinds = {BTF_KIND_STRUCT, BTF_KIND_STRUCT}},
    {.keyword = "union", .kinds = {BTF_KIND_UNION, BTF_KIND_UNION}},
    {.keyword = "enum", .kinds = {BTF_KIND_ENUM, BTF_KIND_ENUM64}},
};

/* Compilers spell C's own types differently in BTF, so they are found by size and sign. */
static guint32 accept_integer_type(ExprParser *parser)
{
    const char *start = parser->at;
    guint size = 4;
    gboolean is_signed = TRUE;
    for (;;) {
        if (accept(parser, "unsigned"))
            is_signed = FALSE;
        else if (accept(parser, "long"))
            size = 8;
        else if (accept(parser, "short"))
            size = 2;
        else if (parser->at != start && accept(parser, "char"))
            size = 1;
        else if (!accept(parser, "int") && !accept(parser, "signed"))
            break;
    }
    guint32 id = parser->at == start ? 0 : types_find_integer(parser->types, size, is_signed);
    if (!id)
        parser->at = start;
    return id;
}

static void skip_qualifiers(ExprParser *parser)
{
    while (accept(parser, "const") || accept(parser, "volatile"))
        ;
}

static gboolean parse_base_type(ExprParser *parser, guint32 *out)
{
    parser->types = type_sources_kernel(parser->sources);
    skip_qualifiers(parser);
    for (guint i = 0; i < G_N_ELEMENTS(tags); i++) {
        if (!accept(parser, tags[i].keyword))
            continue;
        g_autofree char *name = take_name(parser, "a type's name");
        if (!name)
            return FALSE;
        *out = type_sources_find(parser->sources, tags[i].kinds[0], name, &parser->types);
        if (!*out)
            *out = type_sources_find(parser->sources, tags[i].kinds[1], name, &parser->types);
        return *out || expr_fail(parser->error, "the kernel has no %s %s", tags[i].keyword, name);
    }
    *out = 0;
    if (accept(parser, "void"))
        return TRUE;
    *out = accept_integer_type(parser);
    if (*out)
        return TRUE;

    g_autofree char *name = g_strndup(parser->at, word_length(parser));
    *out = *name ? types_find(parser->types, BTF_KIND_INT, name) : 0;
    if (!*out && *name && !g_ascii_isdigit(*name))
        *out = type_sources_find(parser->sources, BTF_KIND_TYPEDEF, name, &parser->types);
    if (*out)
        advance(parser, strlen(name));
    return *out || expected(parser, "a type");
}

static gboolean parse_type(ExprParser *parser, guint32 *out)
{
    if (!parse_base_type(parser, out))
        return FALSE;
    for (skip_qualifiers(parser); accept(parser, "*"); skip_qualifiers(parser))
        *out = type_pointer_to(parser->types, *out);
    if (!accept(parser, "["))
        return TRUE;
    guint64 count = 0;
    if (!take_number(parser, &count) || !expect(parser, "]"))
        return FALSE;
    if (count > EXPR_VALUE_MAX)
        return expr_fail(parser->error, "an array has at most %d elements", EXPR_VALUE_MAX);
    *out = type_array_of(parser->types, *out, count);
    return TRUE;
}

static gboolean at_type(const ExprParser *parser)
{
    ExprParser ahead = *parser;
    ahead.error = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(tags); i++)
        if (accept(&ahead, tags[i].keyword))
            return TRUE;
    guint32 id;
    return accept(&ahead, "const") ||
           (parse_type(&ahead, &id) && (*ahead.at == ')' || *ahead.at == ',' || !*ahead.at));
}

static ExprNode *parse_type_node(ExprParser *parser, ExprNodeKind kind)
{
    g_autoptr(ExprNode) node = node_new(parser, kind);
    guint32 id;
    if (!parse_type(parser, &id))
        return NULL;
    node->number = id;
    node->types = parser->types;
    return g_steal_pointer(&node);
}

/* Expressions */

static ExprNode *parse_string(ExprParser *parser)
{
    const char *end = strchr(parser->at + 1, *parser->at);
    if (!end) {
        (void)expr_fail(parser->error, "column %u: the string has no closing quote",
                        column(parser));
        return NULL;
    }
    ExprNode *node = node_new(parser, NODE_STRING);
    node->text = g_strndup(parser->at + 1, end - parser->at - 1);
    advance(parser, end + 1 - parser->at);
    return node;
}

static gboolean parse_arguments(ExprParser *parser, ExprNode *call)
{
    if (accept(parser, ")"))
        return TRUE;
    do {
        if (call->count == NODE_OPERANDS_MAX)
            return expr_fail(parser->error, "too many arguments to %s()", call->text);
        ExprNode *argument =
            at_type(parser) ? parse_type_node(parser, NODE_TYPE) : parse_binary(parser, 0);
        if (!add_operand(parser, call, argument))
            return FALSE;
    } while (accept(parser, ","));
    return expect(parser, ")");
}

static ExprNode *parse_primary(ExprParser *parser)
{
    if (*parser->at == '"' || *parser->at == '\'')
        return parse_string(parser);
    if (accept(parser, "(")) {
        g_autoptr(ExprNode) inner = parse_binary(parser, 0);
        return inner && expect(parser, ")") ? g_steal_pointer(&inner) : NULL;
    }
    g_autoptr(ExprNode) node = node_new(parser, NODE_NUMBER);
    if (g_ascii_isdigit(*parser->at))
        return take_number(parser, &node->number) ? g_steal_pointer(&node) : NULL;
    node->text = take_name(parser, "a value");
    if (!node->text)
        return NULL;
    node->kind = accept(parser, "(") ? NODE_CALL : NODE_NAME;
    return node->kind == NODE_NAME || parse_arguments(parser, node) ? g_steal_pointer(&node) : NULL;
}

static ExprNode *parse_postfix(ExprParser *parser)
{
    g_autoptr(ExprNode) node = parse_primary(parser);
    while (node) {
        gboolean index = accept(parser, "[");
        if (!index && !accept(parser, ".") && !accept(parser, "->"))
            break;
        ExprNode *operand = node;
        node = node_new(parser, index ? NODE_INDEX : NODE_MEMBER);
        if (!add_operand(parser, node, operand))
            return NULL;
        if (index && (!add_operand(parser, node, parse_binary(parser, 0)) || !expect(parser, "]")))
            return NULL;
        if (!index && !(node->text = take_name(parser, "a member's name")))
            return NULL;
    }
    return g_steal_pointer(&node);
}

static ExprNode *parse_prefixed(ExprParser *parser)
{
    g_autoptr(ExprNode) node = NULL;
    ExprParser ahead = *parser;
    if (accept(&ahead, "(") && at_type(&ahead)) {
        parser->at = ahead.at;
        node = parse_type_node(parser, NODE_CAST);
        if (!node || !expect(parser, ")"))
            return NULL;
    } else if (*parser->at && strchr("*&-~!", *parser->at)) {
        node = node_new(parser, NODE_UNARY);
        node->text = g_strndup(parser->at, 1);
        advance(parser, 1);
    } else {
        return parse_postfix(parser);
    }
    return add_operand(parser, node, parse_unary(parser)) ? g_steal_pointer(&node) : NULL;
}

/* Every recursion of the parser passes through here. */
static ExprNode *parse_unary(ExprParser *parser)
{
    if (parser->depth > EXPR_DEPTH_MAX) {
        too_deep(parser);
        return NULL;
    }
    parser->depth++;
    ExprNode *node = parse_prefixed(parser);
    parser->depth--;
    return node;
}

static ExprNode *parse_binary(ExprParser *parser, guint lowest_precedence)
{
    g_autoptr(ExprNode) node = parse_unary(parser);
    while (node) {
        guint i = 0;
        while (i < G_N_ELEMENTS(binary_operators) &&
               !g_str_has_prefix(parser->at, binary_operators[i].token))
            i++;
        if (i == G_N_ELEMENTS(binary_operators) ||
            binary_operators[i].precedence < lowest_precedence)
            break;
        ExprNode *left = node;
        node = node_new(parser, NODE_BINARY);
        node->text = g_strdup(binary_operators[i].token);
        advance(parser, strlen(node->text));
        if (!add_operand(parser, node, left) ||
            !add_operand(parser, node, parse_binary(parser, binary_operators[i].precedence + 1)))
            return NULL;
    }
    return g_steal_pointer(&node);
}

ExprNode *syntax_parse(TypeSources *sources, const char *text, GError **error)
{
    if (strnlen(text, EXPR_LENGTH_MAX + 1) > EXPR_LENGTH_MAX) {
        (void)expr_fail(error, "the expression is longer than %d bytes", EXPR_LENGTH_MAX);
        return NULL;
    }
    ExprParser parser = {.sources = sources, .text = text, .at = text, .error = error};
    advance(&parser, 0);
    g_autoptr(ExprNode) node =
        at_type(&parser) ? parse_type_node(&parser, NODE_TYPE) : parse_binary(&parser, 0);
    if (node && *parser.at)
        return expected(&parser, "an operator");
    return g_steal_pointer(&node);
}

guint32 syntax_parse_type(TypeSources *sources, const char *text)
{
    ExprParser parser = {.sources = sources, .text = text, .at = text};
    guint32 id;
    return parse_type(&parser, &id) && parser.types == type_sources_kernel(sources) ? id : 0;
}
