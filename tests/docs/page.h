/* Takes a Markdown page apart. What is returned lasts until the test ends. */
#pragma once

#include "tests/support/test.h"

typedef struct {
    const char *language; /* the word after a block's fence; "" for inline or indented code */
    const char *text;
} PageCode;

typedef struct {
    const char *path;
    GArray *code;       /* PageCode */
    GPtrArray *links;   /* the targets of links and images */
    GPtrArray *anchors; /* of the headings, as GitHub names them */
} Page;

const Page *page_read(const char *path);

/* Every match in @text, or its first group if @pattern has one. ^ and $ match at each line. */
GPtrArray *page_find_all(const char *pattern, const char *text);

char *page_replace(const char *pattern, const char *text, const char *replacement);
