// All that a file of ops needs. It brings in no parser, no driver and no verifier.
#pragma once

#include <graft/ir/checks.hpp>
#include <graft/ir/effects.hpp>
#include <graft/ir/program.hpp>
#include <graft/ir/symbol.hpp>
