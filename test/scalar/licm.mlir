// RUN: -p licm
func.func private @use(i32)
// Each op goes as far out as its operands allow. The division by a variable stays.
func.func @nested(%n: i32, %a: i32) {
  scf.for %i = %a to %n step %a : i32 {
    scf.for %j = %a to %n step %a : i32 {
      %two = arith.constant 2 : i32
      %half = arith.divsi %a, %two : i32
      %row = arith.muli %i, %half : i32
      %ratio = arith.divsi %n, %a : i32
      %sum = arith.addi %row, %ratio : i32
      func.call @use(%sum) : (i32) -> ()
    }
  }
  return
}
// A division that each trip starts with leaves, and one after a call does not.
func.func @blocks(%c: i1, %a: i32, %b: i32) {
  cf.cond_br %c, ^loop, ^end
^loop:
  %first = arith.divsi %a, %b : i32
  call @use(%first) : (i32) -> ()
  %second = arith.divsi %b, %a : i32
  %safe = arith.addi %first, %a : i32
  %sum = arith.addi %second, %safe : i32
  call @use(%sum) : (i32) -> ()
  cf.cond_br %c, ^loop, ^end
^end:
  return
}
// EXPECT:
// | func.func private @use(i32)
// | func.func @nested(%0: i32, %1: i32) {
// |   %2 = arith.constant 2 : i32
// |   %3 = arith.divsi %1, %2 : i32
// |   scf.for %4 = %1 to %0 step %1 : i32 {
// |     %5 = arith.muli %4, %3 : i32
// |     scf.for %6 = %1 to %0 step %1 : i32 {
// |       %7 = arith.divsi %0, %1 : i32
// |       %8 = arith.addi %5, %7 : i32
// |       func.call @use(%8) : (i32) -> ()
// |     }
// |   }
// |   return
// | }
// | func.func @blocks(%0: i1, %1: i32, %2: i32) {
// |   cf.cond_br %0, ^bb1, ^bb3
// | ^bb1:
// |   %3 = arith.divsi %1, %2 : i32
// |   %4 = arith.addi %3, %1 : i32
// |   cf.br ^bb2
// | ^bb2:
// |   call @use(%3) : (i32) -> ()
// |   %5 = arith.divsi %2, %1 : i32
// |   %6 = arith.addi %5, %4 : i32
// |   call @use(%6) : (i32) -> ()
// |   cf.cond_br %0, ^bb2, ^bb3
// | ^bb3:
// |   return
// | }
