#include <graft/pipeline/fuse.hpp>
