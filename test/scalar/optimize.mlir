// RUN: -p lower-scf,optimize
// A front end's output: every variable is a slot, and `%` is a function.
func.func private @remainder(%x: i64, %y: i64) -> i64 {
  %quotient = arith.divsi %x, %y : i64
  %whole = arith.muli %quotient, %y : i64
  %rest = arith.subi %x, %whole : i64
  return %rest : i64
}
func.func @sum_of_remainders(%n: i64, %m: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %total = memref.alloca() : memref<i64>
  memref.store %zero, %total[] : memref<i64>
  scf.for %i = %zero to %n step %one : i64 {
    %divisor = arith.addi %m, %one : i64
    %part = func.call @remainder(%i, %divisor) : (i64, i64) -> i64
    %before = memref.load %total[] : memref<i64>
    %after = arith.addi %before, %part : i64
    memref.store %after, %total[] : memref<i64>
  }
  %result = memref.load %total[] : memref<i64>
  return %result : i64
}
// Constants decide the trips, so the loop is unrolled and folds away: 1 + 2 + 0 + 1 is 4.
func.func @known() -> i64 {
  %five = arith.constant 5 : i64
  %two = arith.constant 2 : i64
  %result = call @sum_of_remainders(%five, %two) : (i64, i64) -> i64
  return %result : i64
}
// EXPECT:
// | func.func @sum_of_remainders(%0: i64, %1: i64) -> i64 {
// |   %2 = arith.constant 0 : i64
// |   %3 = arith.cmpi sgt, %0, %2 : i64
// |   cf.cond_br %3, ^bb1, ^bb3(%2 : i64)
// | ^bb1:
// |   %4 = arith.constant 1 : i64
// |   %5 = arith.addi %1, %4 : i64
// |   cf.br ^bb2(%2, %2 : i64, i64)
// | ^bb2(%6: i64, %7: i64):
// |   %8 = arith.remsi %6, %5 : i64
// |   %9 = arith.addi %7, %8 : i64
// |   %10 = arith.addi %6, %4 : i64
// |   %11 = arith.cmpi slt, %10, %0 : i64
// |   cf.cond_br %11, ^bb2(%10, %9 : i64, i64), ^bb3(%9 : i64)
// | ^bb3(%12: i64):
// |   return %12 : i64
// | }
// | func.func @known() -> i64 {
// |   %0 = arith.constant 4 : i64
// |   return %0 : i64
// | }
