// RUN: -p expand-powers,canonicalize
func.func @f(%x: i32) -> (i32, i32) {
  %three = arith.constant 3 : i32
  %0 = power.raise %x {exponent = 5} : i32
  %1 = power.raise %three {exponent = 4} : i32
  return %0, %1
}
// EXPECT:
// | func.func @f(%0: i32) -> (i32, i32) {
// |   %1 = arith.muli %0, %0 : i32
// |   %2 = arith.muli %1, %1 : i32
// |   %3 = arith.muli %0, %2 : i32
// |   %4 = arith.constant 81 : i32
// |   return %3, %4 : i32, i32
// | }
