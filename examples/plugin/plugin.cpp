// A plugin with an op and a pass:
//
//   graft opt --load build/lib/power_plugin.so -p expand-powers,canonicalize FILE
#include <graft/dialect/arith.hpp>
#include <graft/opt.hpp>

namespace {

using namespace graft;

struct Power {
  static constexpr OpSpec spec{"power.raise", pure | same_types, "A power of an integer."};
  Operand<IntegerType> base;
  std::uint32_t exponent;
  Result<IntegerType> result{};
  GRAFT_FIELDS(Power, base, exponent, result);
};

/// Expands a power by repeated squaring. The `arith` ops that it creates are those of the program
/// that loads the plugin, although this library is built with hidden visibility and links to
/// nothing.
struct ExpandPower : OpRewritePattern<Power> {
  LogicalResult match_and_rewrite(Op<Power> op, PatternRewriter& rewriter) const {
    Value product = create_constant<arith::Constant>(rewriter, op->base.type(), 1);
    if (!product) return rewriter.decline("the type is wider than 64 bits");
    Value square = op->base;
    for (std::uint32_t bits = op->exponent; bits != 0; bits /= 2) {
      if (bits % 2 != 0) product = rewriter.create(arith::MulI{product, square});
      square = rewriter.create(arith::MulI{square, square});
    }
    return rewriter.replace(op, product);
  }
};

}  // namespace

GRAFT_PLUGIN(registry) {
  registry.context.load<Power>();
  registry.add_patterns("expand-powers", "Turn powers into products", patterns(ExpandPower{}));
}
