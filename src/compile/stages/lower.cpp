#include <graft/pipeline/lower.hpp>
