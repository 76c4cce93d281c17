!pair = !other.pair<i32>
func.func private @declared(f32, index)
func.func private @twice(%x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %y = arith.muli %x, %two {overflowFlags = #arith.overflow<nsw>} : i32
  return %y : i32
}
func.func @"all ops"(%x: i32) -> (i32, !pair) attributes {note = "é"} {
  %zero = arith.constant 0 : i32 loc("a.c":1:2)
  %half = arith.constant 5.0e-1 : f32
  %a = arith.addi %x, %zero : i32
  %b = arith.subi %a, %x : i32
  %c = arith.andi %a, %b : i32
  %d = arith.ori %c, %b : i32
  %e = arith.xori %d, %a : i32
  %f = arith.shli %e, %x : i32
  %less = arith.cmpi %f, %x {predicate = ult} : i1
  %g = arith.select %less, %f, %x : i32
  %h = func.call %g {callee = @twice} : i32
  "other.jump"(%h)[^next] : (i32) -> ()
^next(%i: i32):
  %p = builtin.unrealized_conversion_cast %i : !pair
  func.return %i, %p
}
