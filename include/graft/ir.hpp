// Includes everything that is needed to declare and build ops, but not the parser, the rewrite
// drivers or the verifier.
#pragma once

#include <graft/ir/checks.hpp>
#include <graft/ir/effects.hpp>
#include <graft/ir/program.hpp>
#include <graft/ir/symbol.hpp>
