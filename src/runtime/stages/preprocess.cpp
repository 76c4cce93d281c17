#include <graft/pipeline/preprocess.hpp>
