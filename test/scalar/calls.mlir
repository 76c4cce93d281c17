// RUN: -p eliminate-tail-calls,inline,symbol-dce,canonicalize
// RUN: -p inline{max-growth=0},symbol-dce
func.func private @factorial(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %done = arith.cmpi sle, %n, %one : i32
  cf.cond_br %done, ^base, ^step
^base:
  return %one : i32
^step:
  %less = arith.subi %n, %one : i32
  %rest = call @factorial(%less) : (i32) -> i32
  %product = arith.muli %n, %rest : i32
  return %product : i32
}
// These two only call each other.
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}
// Its slot must not be made anew on each trip of the caller's loop.
func.func private @keep(memref<i32>)
func.func private @with_slot() {
  %slot = memref.alloca() : memref<i32>
  call @keep(%slot) : (memref<i32>) -> ()
  return
}
func.func @main(%n: i32) -> i32 {
  scf.for %i = %n to %n step %n : i32 {
  }
  %result = call @factorial(%n) : (i32) -> i32
  scf.for %i = %n to %result step %n : i32 {
    func.call @with_slot() : () -> ()
  }
  return %result : i32
}
// EXPECT:
// with: -p eliminate-tail-calls,inline,symbol-dce,canonicalize
// | func.func private @keep(memref<i32>)
// | func.func @main(%0: i32) -> i32 {
// |   %1 = memref.alloca() : memref<i32>
// |   %2 = arith.constant 1 : i32
// |   cf.br ^bb1(%0, %2 : i32, i32)
// | ^bb1(%3: i32, %4: i32):
// |   %5 = arith.constant 1 : i32
// |   %6 = arith.cmpi sle, %3, %5 : i32
// |   cf.cond_br %6, ^bb2, ^bb3
// | ^bb2:
// |   scf.for %7 = %0 to %4 step %0 : i32 {
// |     func.call @keep(%1) : (memref<i32>) -> ()
// |   }
// |   return %4 : i32
// | ^bb3:
// |   %8 = arith.constant -1 : i32
// |   %9 = arith.addi %3, %8 : i32
// |   %10 = arith.muli %3, %4 : i32
// |   cf.br ^bb1(%9, %10 : i32, i32)
// | }
// with: -p inline{max-growth=0},symbol-dce
// | func.func private @factorial(%0: i32) -> i32 {
// |   %1 = arith.constant 1 : i32
// |   %2 = arith.cmpi sle, %0, %1 : i32
// |   cf.cond_br %2, ^bb1, ^bb2
// | ^bb1:
// |   return %1 : i32
// | ^bb2:
// |   %3 = arith.subi %0, %1 : i32
// |   %4 = call @factorial(%3) : (i32) -> i32
// |   %5 = arith.muli %0, %4 : i32
// |   return %5 : i32
// | }
// | func.func private @keep(memref<i32>)
// | func.func @main(%0: i32) -> i32 {
// |   %1 = memref.alloca() : memref<i32>
// |   scf.for %2 = %0 to %0 step %0 : i32 {
// |   }
// |   %3 = call @factorial(%0) : (i32) -> i32
// |   scf.for %4 = %0 to %3 step %0 : i32 {
// |     func.call @keep(%1) : (memref<i32>) -> ()
// |   }
// |   return %3 : i32
// | }
