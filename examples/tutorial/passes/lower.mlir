// RUN: -p lower --allow-unregistered --split-input-file
func.func @positive(%n: !calc.number) -> !calc.truth {
  %0 = calc.number 0 : !calc.number
  %1 = calc.less %0, %n : !calc.truth
  return %1
}
func.func @abs(%n: !calc.number) -> !calc.number {
  %0 = func.call %n {callee = @positive} : !calc.truth
  %1 = calc.sub %n, %n : !calc.number
  %2 = calc.sub %1, %n : !calc.number
  %3 = calc.if %0, %n, %2 : !calc.number
  return %3
}
// -----
func.func @left_over(%n: !calc.number) {
  "other.print"(%n) : (!calc.number) -> ()
  "other.print"(%n) : (!calc.number) -> ()
  return
}
// EXPECT:
// | lower.mlir:16:3: error: 'other.print' op is not legal, and no pattern converted it: (!calc.number) -> () (and 1 more)
// |   "other.print"(%n) : (!calc.number) -> ()
// |   ^
// | error: pass 'lower' failed
// | func.func @positive(%0: i64) -> i1 {
// |   %1 = arith.constant 0 : i64
// |   %2 = arith.cmpi slt, %1, %0 : i64
// |   return %2 : i1
// | }
// | func.func @abs(%0: i64) -> i64 {
// |   %1 = call @positive(%0) : (i64) -> i1
// |   %2 = arith.subi %0, %0 : i64
// |   %3 = arith.subi %2, %0 : i64
// |   %4 = arith.select %1, %0, %3 : i64
// |   return %4 : i64
// | }
// | // -----
// exit status 1
