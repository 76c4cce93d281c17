// All that a file of rules and patterns needs. It brings in no driver.
#pragma once

#include <graft/ir.hpp>
#include <graft/rewrite/pattern_set.hpp>
