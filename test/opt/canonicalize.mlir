// RUN: -p canonicalize,cse
func.func @wraps() -> (i8, i1, i1, i8, i8) {
  %big = arith.constant 200 : i8
  %one = arith.constant 1 : i8
  %sum = arith.addi %big, %big : i8
  %signed = arith.cmpi %big, %one {predicate = slt} : i1
  %unsigned = arith.cmpi %big, %one {predicate = ult} : i1
  %picked = arith.select %unsigned, %big, %one : i8
  %poison = arith.shli %one, %big : i8
  return %sum, %signed, %unsigned, %picked, %poison
}
func.func @drops_flags(%x: i32) -> i32 {
  %c = arith.constant 2147483647 : i32
  %0 = arith.addi %c, %x {overflowFlags = #arith.overflow<nsw>} : i32
  %1 = arith.addi %0, %c {overflowFlags = #arith.overflow<nsw, nuw>} : i32
  return %1
}
func.func @too_wide_to_fold(%x: i128) -> (i128, i128) {
  %c = arith.constant 9223372036854775807 : i128
  %0 = arith.addi %c, %c : i128
  %1 = arith.subi %x, %x : i128
  return %0, %1
}
// EXPECT:
// | func.func @wraps() -> (i8, i1, i1, i8, i8) {
// |   %0 = arith.constant -56 : i8
// |   %1 = arith.constant 1 : i8
// |   %2 = arith.constant -112 : i8
// |   %3 = arith.constant true
// |   %4 = arith.constant false
// |   %5 = arith.shli %1, %0 : i8
// |   return %2, %3, %4, %1, %5 : i8, i1, i1, i8, i8
// | }
// | func.func @drops_flags(%0: i32) -> i32 {
// |   %1 = arith.constant -2 : i32
// |   %2 = arith.addi %0, %1 : i32
// |   return %2 : i32
// | }
// | func.func @too_wide_to_fold(%0: i128) -> (i128, i128) {
// |   %1 = arith.constant 9223372036854775807 : i128
// |   %2 = arith.addi %1, %1 : i128
// |   %3 = arith.subi %0, %0 : i128
// |   return %2, %3 : i128, i128
// | }
