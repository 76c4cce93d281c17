// RUN: -p canonicalize
func.func @f(%x: i64, %y: i64) {
  %one = peephole.const 1 : i64
  %two = peephole.add %one, %one : i64
  %zero = peephole.sub %x, %x : i64
  %0 = peephole.add %zero, %x : i64
  %1 = peephole.mul %0, %one : i64
  %2 = peephole.mul %two, %1 : i64
  %3 = peephole.sub %2, %y : i64
  peephole.sink %3
  return
}
// EXPECT:
// | func.func @f(%0: i64, %1: i64) {
// |   %2 = peephole.const 1 : i64
// |   %3 = peephole.shl %0, %2 : i64
// |   %4 = peephole.sub %3, %1 : i64
// |   peephole.sink %4
// |   return
// | }
