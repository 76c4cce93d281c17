// RUN: -p canonicalize --allow-unregistered
// RUN: -p merge --allow-unregistered
// RUN: -p forward --allow-unregistered
func.func @is_unreachable() {
  return
^dead:
  %one = arith.constant 1 : i64
  %x = arith.addi %x, %one : i64
  %y = arith.addi %x, %one : i64
  sample.sink %y
  sample.jump [^dead]
}
func.func @becomes_unreachable(%a: i64) {
  %one = arith.constant 1 : i64
  sample.jump %a [^loop] {skip}
^loop(%i: i64):
  %next = arith.addi %i, %one : i64
  %after = arith.addi %next, %one : i64
  sample.sink %after
  sample.jump %next [^loop]
}
// What the blocks of an unknown op mean is not known, so they stay, and only cycles are left alone.
"other.blocks"() ({
  "other.end"() : () -> ()
^other:
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %x = arith.addi %x, %one : i64
  %y = arith.addi %x, %one : i64
  %z = arith.addi %one, %zero : i64
  "other.end"(%y, %z) : (i64, i64) -> ()
}) : () -> ()
// A module is a graph region. A cycle through an op with effects has a meaning, and is simplified.
%zero = arith.constant 0 : i64
%two = arith.constant 2 : i64
%p = arith.addi %q, %two : i64
%q = arith.addi %p, %two : i64
%r = arith.addi %q, %two : i64
%held = "other.register"(%sum, %r) : (i64, i64) -> i64
%sum = arith.addi %held, %zero : i64
// EXPECT:
// with: -p canonicalize --allow-unregistered
// | func.func @is_unreachable() {
// |   return
// | }
// | func.func @becomes_unreachable(%0: i64) {
// |   %1 = arith.constant 1 : i64
// |   sample.jump %0 [^bb1] {skip}
// | ^bb1(%2: i64):
// |   %3 = arith.addi %2, %1 : i64
// |   %4 = arith.constant 2 : i64
// |   %5 = arith.addi %2, %4 : i64
// |   sample.sink %5
// |   sample.jump %3 [^bb1]
// | }
// | "other.blocks"() ({
// |   "other.end"() : () -> ()
// | ^bb1:
// |   %0 = arith.constant 1 : i64
// |   %1 = arith.addi %1, %0 : i64
// |   %2 = arith.addi %1, %0 : i64
// |   %3 = arith.constant 1 : i64
// |   "other.end"(%2, %3) : (i64, i64) -> ()
// | }) : () -> ()
// | %4 = arith.constant 2 : i64
// | %5 = arith.addi %6, %4 : i64
// | %6 = arith.addi %5, %4 : i64
// | %7 = arith.addi %6, %4 : i64
// | %8 = "other.register"(%8, %7) : (i64, i64) -> i64
// with: -p merge --allow-unregistered
// | func.func @is_unreachable() {
// |   return
// | }
// | func.func @becomes_unreachable(%0: i64) {
// |   return
// | }
// | "other.blocks"() ({
// |   "other.end"() : () -> ()
// | ^bb1:
// |   %0 = arith.constant 1 : i64
// |   %1 = arith.addi %1, %0 : i64
// |   %2 = arith.addi %1, %0 : i64
// |   %3 = arith.constant 1 : i64
// |   "other.end"(%2, %3) : (i64, i64) -> ()
// | }) : () -> ()
// | %4 = arith.constant 2 : i64
// | %5 = arith.addi %6, %4 : i64
// | %6 = arith.addi %5, %4 : i64
// | %7 = arith.addi %6, %4 : i64
// | %8 = "other.register"(%8, %7) : (i64, i64) -> i64
// with: -p forward --allow-unregistered
// | func.func @is_unreachable() {
// |   return
// | }
// | func.func @becomes_unreachable(%0: i64) {
// |   return
// | }
// | "other.blocks"() ({
// |   "other.end"() : () -> ()
// | ^bb1:
// |   %0 = arith.constant 1 : i64
// |   %1 = arith.addi %1, %0 : i64
// |   %2 = arith.addi %1, %0 : i64
// |   %3 = arith.constant 1 : i64
// |   "other.end"(%2, %3) : (i64, i64) -> ()
// | }) : () -> ()
// | %4 = arith.constant 2 : i64
// | %5 = arith.addi %6, %4 : i64
// | %6 = arith.addi %5, %4 : i64
// | %7 = arith.addi %6, %4 : i64
// | %8 = "other.register"(%8, %7) : (i64, i64) -> i64
