#pragma once

/* Removes a file, or a folder and all in it, without following links. Does what it can. */
void tree_remove(const char *path);
