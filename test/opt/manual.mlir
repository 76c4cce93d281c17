// RUN: --split-input-file
// The three forms, as docs/text.md shows them.
"func.func"() <{sym_name = "f", function_type = (i64) -> i1}> ({
^bb0(%0: i64):
  %1 = "arith.constant"() <{value = 7 : i64}> : () -> i64
  %2 = "arith.cmpi"(%0, %1) <{predicate = 2 : i64}> : (i64, i64) -> i1
  "func.return"(%2) : (i1) -> ()
}) : () -> ()
// -----
func.func @f(%0: i64) -> i1 {
  %1 = arith.constant 7 : i64
  %2 = arith.cmpi slt, %0, %1 : i64
  return %2 : i1
}
// -----
func.func @f(%0: i64) -> i1 {
  %1 = arith.constant 7 : i64
  %2 = arith.cmpi %0, %1 {predicate = slt} : i1
  func.return %2
}
// EXPECT:
// | func.func @f(%0: i64) -> i1 {
// |   %1 = arith.constant 7 : i64
// |   %2 = arith.cmpi slt, %0, %1 : i64
// |   return %2 : i1
// | }
// | // -----
// | func.func @f(%0: i64) -> i1 {
// |   %1 = arith.constant 7 : i64
// |   %2 = arith.cmpi slt, %0, %1 : i64
// |   return %2 : i1
// | }
// | // -----
// | func.func @f(%0: i64) -> i1 {
// |   %1 = arith.constant 7 : i64
// |   %2 = arith.cmpi slt, %0, %1 : i64
// |   return %2 : i1
// | }
