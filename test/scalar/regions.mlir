// RUN: -p canonicalize
func.func private @use(i32)
// Constants in the arms do not keep it from being a select.
func.func @constants_inside(%c: i1) -> i32 {
  %r = scf.if %c -> i32 {
    %one = arith.constant 1 : i32
    scf.yield %one : i32
  } else {
    %two = arith.constant 2 : i32
    scf.yield %two : i32
  }
  return %r : i32
}
func.func @constant_between(%c: i1, %x: i32) {
  scf.if %c {
    func.call @use(%x) : (i32) -> ()
  }
  %one = arith.constant 1 : i32
  scf.if %c {
    func.call @use(%one) : (i32) -> ()
  }
  return
}
// The first makes one trip. The second's bound may wrap.
func.func @relative_bounds(%x: i32) {
  %one = arith.constant 1 : i32
  %next = arith.addi %x, %one overflow<nsw> : i32
  scf.for %i = %x to %next step %one : i32 {
    func.call @use(%i) : (i32) -> ()
  }
  scf.for unsigned %i = %x to %next step %one : i32 {
    func.call @use(%i) : (i32) -> ()
  }
  return
}
// The second switch cannot see a 1.
func.func @switch_after_default(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  cf.switch %x : i32, [default: ^again, 1: ^end(%one : i32)]
^again:
  call @use(%x) : (i32) -> ()
  cf.switch %x : i32, [default: ^end(%x : i32), 1: ^end(%one : i32)]
^end(%r: i32):
  return %r : i32
}
// Other integers round to 2^24, but none to a smaller number.
func.func @compare_converted(%x: i32) -> (i1, i1) {
  %f = arith.sitofp %x : i32 to f32
  %near = arith.constant 16777215.0 : f32
  %far = arith.constant 16777216.0 : f32
  %a = arith.cmpf oeq, %f, %near : f32
  %b = arith.cmpf oeq, %f, %far : f32
  return %a, %b : i1, i1
}
// EXPECT:
// | func.func private @use(i32)
// | func.func @constants_inside(%0: i1) -> i32 {
// |   %1 = arith.constant 1 : i32
// |   %2 = arith.constant 2 : i32
// |   %3 = arith.select %0, %1, %2 : i32
// |   return %3 : i32
// | }
// | func.func @constant_between(%0: i1, %1: i32) {
// |   %2 = arith.constant 1 : i32
// |   scf.if %0 {
// |     func.call @use(%1) : (i32) -> ()
// |     func.call @use(%2) : (i32) -> ()
// |   }
// |   return
// | }
// | func.func @relative_bounds(%0: i32) {
// |   %1 = arith.constant 1 : i32
// |   %2 = arith.addi %0, %1 overflow<nsw> : i32
// |   call @use(%0) : (i32) -> ()
// |   scf.for unsigned %3 = %0 to %2 step %1 : i32 {
// |     func.call @use(%3) : (i32) -> ()
// |   }
// |   return
// | }
// | func.func @switch_after_default(%0: i32) -> i32 {
// |   %1 = arith.constant 1 : i32
// |   cf.switch %0 : i32, [
// |     default: ^bb1,
// |     1: ^bb2(%1 : i32)
// |   ]
// | ^bb1:
// |   call @use(%0) : (i32) -> ()
// |   cf.br ^bb2(%0 : i32)
// | ^bb2(%2: i32):
// |   return %2 : i32
// | }
// | func.func @compare_converted(%0: i32) -> (i1, i1) {
// |   %1 = arith.sitofp %0 : i32 to f32
// |   %2 = arith.constant 1.6777216e+07 : f32
// |   %3 = arith.constant 16777215 : i32
// |   %4 = arith.cmpi eq, %0, %3 : i32
// |   %5 = arith.cmpf oeq, %1, %2 : f32
// |   return %4, %5 : i1, i1
// | }
