#include <graft/pipeline/group.hpp>
