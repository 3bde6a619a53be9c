/* `coldread-loader NAME ARGUMENT...` calls NAME_tool(), with NAME as argv[0]. */
#pragma once

int calls_tool(int argc, char **argv);
int scheduler_tool(int argc, char **argv);
int switches_tool(int argc, char **argv);
int trace_tool(int argc, char **argv);
int witness_tool(int argc, char **argv);
