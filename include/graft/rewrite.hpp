// Includes all that a file of rules and patterns needs, but no driver.
#pragma once

#include <graft/ir.hpp>
#include <graft/rewrite/pattern_set.hpp>
