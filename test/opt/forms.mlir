// RUN:
// RUN: --generic
func.func private @"a b"(i64) -> (i64, !sample.grid<i32, [2, "n"]>) attributes {note = [1,  2], flag}
func.func @f(%a: i64 loc("a"), %b: i64) -> i64 {
  %c = sample.const -3 : i64 loc("model.py":7:1)
  %r:2 = sample.everything (%a), (%b, %c) {
      mode = exact, flag = true, scale = 1e300, label = "q\"\n", axes = [], element = f16,
      window = {size = 3}, data = "0x00ff"} : i64, index
  "sample.everything"() <{mode = "fast", flag = false, scale = 0x7FF0000000000000 : f64, label = "",
      axes = array<i64: 1, -2>, window = {padded = true, size = 1 : i64}, data = "0x",
      operandSegmentSizes = array<i32: 0, 0>}> : () -> ()
  %g = sample.group : i64 body(%x: i1) {
    sample.yield %r#0
  }
  sample.branch [^later, ^sooner]
^sooner:
  return %a
^later:
  return %g : i64
}
// EXPECT:
// with:
// | func.func private @"a b"(i64) -> (i64, !sample.grid<i32, [2, "n"]>) attributes {flag, note = [1, 2]}
// | func.func @f(%0: i64 loc("a"), %1: i64) -> i64 {
// |   %2 = sample.const -3 : i64 loc("model.py":7:1)
// |   %3, %4 = sample.everything (%0), (%1, %2) {mode = exact, flag = true, scale = 1.0e+300, label = "q\22\0A", axes = [], element = f16, window = {padded = false, size = 3}, data = "0x00FF"} : i64, index
// |   sample.everything (), () {mode = fast, flag = false, scale = 0x7FF0000000000000, label = "", axes = [1, -2], window = {padded = true, size = 1}, data = "0x"}
// |   %5 = sample.group : i64 body(%6: i1) {
// |     sample.yield %3
// |   }
// |   sample.branch [^bb2, ^bb1]
// | ^bb1:
// |   return %0 : i64
// | ^bb2:
// |   return %5 : i64
// | }
// with: --generic
// | "builtin.module"() ({
// |   "func.func"() <{sym_name = "a b", function_type = (i64) -> (i64, !sample.grid<i32, [2, "n"]>), sym_visibility = "private"}> ({
// |   }) {flag, note = [1, 2]} : () -> ()
// |   "func.func"() <{sym_name = "f", function_type = (i64, i64) -> i64}> ({
// |   ^bb0(%0: i64 loc("a"), %1: i64):
// |     %2 = "sample.const"() <{value = -3 : i64}> : () -> i64 loc("model.py":7:1)
// |     %3, %4 = "sample.everything"(%0, %1, %2) <{mode = "exact", flag = true, scale = 1.0e+300 : f64, label = "q\22\0A", axes = array<i64>, element = f16, window = {padded = false, size = 3 : i64}, data = "0x00FF", operandSegmentSizes = array<i32: 1, 2>}> : (i64, i64, i64) -> (i64, index)
// |     "sample.everything"() <{mode = "fast", flag = false, scale = 0x7FF0000000000000 : f64, label = "", axes = array<i64: 1, -2>, window = {padded = true, size = 1 : i64}, data = "0x", operandSegmentSizes = array<i32: 0, 0>}> : () -> ()
// |     %5 = "sample.group"() ({
// |     ^bb0(%6: i1):
// |       "sample.yield"(%3) : (i64) -> ()
// |     }) : () -> i64
// |     "sample.branch"()[^bb2, ^bb1] : () -> ()
// |   ^bb1:
// |     "func.return"(%0) : (i64) -> ()
// |   ^bb2:
// |     "func.return"(%5) : (i64) -> ()
// |   }) : () -> ()
// | }) : () -> ()
