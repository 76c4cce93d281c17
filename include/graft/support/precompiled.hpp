// Lets the parts of Graft that are slowest to compile come from a library instead of the headers.
// Each macro marks such functions. There are two because the libraries are linked separately.
#pragma once

// The parser, the printer and the scalar pipeline. Linking `graft::precompiled` defines this.
#ifdef GRAFT_PRECOMPILED
#define GRAFT_LIBRARY
#else
#define GRAFT_LIBRARY inline
#endif

// The stock targets and the tensor pipeline's stages. Linking `graft::runtime` defines this.
#ifdef GRAFT_COMPILED_STAGES
#define GRAFT_STAGE
#else
#define GRAFT_STAGE inline
#endif
