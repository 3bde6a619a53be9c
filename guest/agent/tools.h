/* The agent is also a multi-call program: `coldread-agent NAME ARGUMENT...` calls NAME_tool(),
 * with NAME as argv[0]. A tool is a function and a row of `agent_tools` in meson.build. */
#pragma once

#include "guest/agent/tool_table.h"

#define DECLARE_TOOL(name) int name##_tool(int argc, char **argv);
AGENT_TOOLS(DECLARE_TOOL)
#undef DECLARE_TOOL
