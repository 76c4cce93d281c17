// The programs that both frameworks are timed on: seeded straight-line code on 64-bit integers, as
// a script that each side replays through its own builder.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace overhead {

enum class Code : std::uint8_t { add, sub, mul, bit_xor, shl, select, neg, constant, sink };

/// Values 0 and 1 are the function's arguments, and value i + 2 is the result of instruction i.
struct Instruction {
  Code code;
  std::array<std::uint32_t, 3> operands;  ///< For a constant, its value.
};
using Script = std::vector<Instruction>;

/// What a share of the steps leaves for a pass to do.
enum class Flavor : std::uint8_t { plain, rewritable, redundant, dead };

class Generator {
 public:
  /// At least `ops` instructions.
  static Script make(Flavor flavor, std::size_t ops) {
    Generator generator;
    const std::uint32_t percent = flavor == Flavor::plain        ? 0
                                  : flavor == Flavor::rewritable ? 60
                                                                 : 20;
    for (int step = 1; generator.script_.size() < ops; ++step) {
      if (generator.draw(100) < percent) {
        generator.special(flavor);
      } else {
        generator.plain();
      }
      if (step % 16 == 0) generator.emit(Code::sink, generator.pool_.back());
    }
    generator.emit(Code::sink, generator.pool_.back());
    return generator.script_;
  }

 private:
  using Id = std::uint32_t;

  std::uint32_t draw(std::size_t bound) {
    seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;
    return (seed_ >> 33) % bound;
  }
  Id emit(Code code, Id a, Id b = 0, Id c = 0) {
    script_.push_back({code, {a, b, c}});
    return script_.size() + 1;
  }
  Id earlier() {
    return pool_[pool_.size() - 2 - draw(std::min<std::size_t>(pool_.size() - 1, 32))];
  }
  Id some_constant() { return emit(Code::constant, 3 + draw(1000)); }

  void plain() {
    const Id x = pool_.back();
    const std::uint32_t choice = draw(8);
    if (choice < 5) return pool_.push_back(emit(static_cast<Code>(choice), x, earlier()));
    if (choice == 6) return pool_.push_back(emit(Code::add, x, some_constant()));
    const Id first = choice == 5 ? earlier() : emit(Code::neg, x);
    pool_.push_back(choice == 5 ? emit(Code::select, x, first, earlier())
                                : emit(Code::bit_xor, first, earlier()));
  }

  Id rewritable(Id x) {
    switch (draw(6)) {
      case 0: return emit(Code::add, x, emit(Code::constant, 0));
      case 1: return emit(Code::mul, x, emit(Code::constant, 1));
      case 2: return emit(Code::neg, emit(Code::neg, x));
      case 3: return emit(Code::sub, x, x);
      case 4: return emit(Code::mul, x, emit(Code::constant, 2));
      default: {
        const Id first = some_constant();
        return emit(Code::add, first, some_constant());
      }
    }
  }

  void special(Flavor flavor) {
    const Id x = pool_.back();
    if (flavor == Flavor::rewritable) return pool_.push_back(emit(Code::bit_xor, rewritable(x), x));
    const Id y = earlier();
    const Id sum = emit(Code::add, x, y);
    if (flavor == Flavor::dead) {
      emit(Code::neg, sum);
    } else {
      pool_.push_back(emit(Code::bit_xor, sum, emit(Code::add, y, x)));
    }
  }

  std::uint64_t seed_ = 42;
  std::vector<Id> pool_{0, 1};
  Script script_;
};

}  // namespace overhead
