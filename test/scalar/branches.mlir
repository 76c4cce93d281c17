// RUN: -p sccp,simplify-cfg,fold-comparisons,canonicalize,sink
func.func private @use(i32)
// The value is 1 on every trip, so the second way round the loop is never taken.
func.func @constant_in_loop(%go: i1) -> i32 {
  %one = arith.constant 1 : i32
  cf.br ^loop(%one : i32)
^loop(%x: i32):
  %same = arith.cmpi eq, %x, %one : i32
  %more = arith.addi %x, %one : i32
  cf.cond_br %same, ^again, ^loop(%more : i32)
^again:
  cf.cond_br %go, ^loop(%x : i32), ^end
^end:
  return %x : i32
}
// The edge that passes `true` skips the test.
func.func @threaded(%c: i1, %d: i1, %x: i32) {
  %true = arith.constant true
  cf.cond_br %c, ^known, ^test(%d : i1)
^known:
  call @use(%x) : (i32) -> ()
  cf.br ^test(%true : i1)
^test(%flag: i1):
  cf.cond_br %flag, ^yes, ^no
^yes:
  call @use(%x) : (i32) -> ()
  return
^no:
  return
}
// x < 5 gives x < 7, but not as unsigned numbers. The product moves to the side that needs it.
func.func @implied(%x: i32) -> (i1, i1) {
  %five = arith.constant 5 : i32
  %seven = arith.constant 7 : i32
  %small = arith.cmpi slt, %x, %five : i32
  %square = arith.muli %x, %x : i32
  cf.cond_br %small, ^then, ^else
^then:
  %signed = arith.cmpi slt, %x, %seven : i32
  %unsigned = arith.cmpi ult, %x, %seven : i32
  return %signed, %unsigned : i1, i1
^else:
  call @use(%square) : (i32) -> ()
  return %small, %small : i1, i1
}
// EXPECT:
// | func.func private @use(i32)
// | func.func @constant_in_loop(%0: i1) -> i32 {
// |   cf.br ^bb1
// | ^bb1:
// |   cf.cond_br %0, ^bb1, ^bb2
// | ^bb2:
// |   %1 = arith.constant 1 : i32
// |   return %1 : i32
// | }
// | func.func @threaded(%0: i1, %1: i1, %2: i32) {
// |   cf.cond_br %0, ^bb1, ^bb2
// | ^bb1:
// |   call @use(%2) : (i32) -> ()
// |   cf.br ^bb3
// | ^bb2:
// |   cf.cond_br %1, ^bb3, ^bb4
// | ^bb3:
// |   call @use(%2) : (i32) -> ()
// |   return
// | ^bb4:
// |   return
// | }
// | func.func @implied(%0: i32) -> (i1, i1) {
// |   %1 = arith.constant 5 : i32
// |   %2 = arith.cmpi slt, %0, %1 : i32
// |   cf.cond_br %2, ^bb1, ^bb2
// | ^bb1:
// |   %3 = arith.constant 7 : i32
// |   %4 = arith.constant true
// |   %5 = arith.cmpi ult, %0, %3 : i32
// |   return %4, %5 : i1, i1
// | ^bb2:
// |   %6 = arith.muli %0, %0 : i32
// |   call @use(%6) : (i32) -> ()
// |   %7 = arith.constant false
// |   %8 = arith.constant false
// |   return %7, %8 : i1, i1
// | }
