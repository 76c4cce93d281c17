// The parser, the printer and the scalar pipeline are most of what a user's file has to compile.
// With GRAFT_PRECOMPILED, which linking `graft::precompiled` defines, they come from that library.
#pragma once

#ifdef GRAFT_PRECOMPILED
#define GRAFT_LIBRARY
#else
#define GRAFT_LIBRARY inline
#endif
