// RUN: -p inline --allow-unregistered --split-input-file
// A trap is no return, and an early return would leave the caller.
func.func private @traps() {
  sample.trap
}
func.func private @leaves_early() {
  sample.group body {
    sample.leave
  }
  return
}
func.func private @own_return() {
  sample.sink
  sample.leave
}
func.func @main() {
  func.call {callee = @traps}
  func.call {callee = @leaves_early}
  func.call {callee = @own_return}
  return
}
// -----
// Each function but the last is named in one other way, and stays.
#hook = #other.hook<@in_alias>
!pointer = !other.pointer<@"in type alias">
func.func private @in_alias() { return }
func.func private @"in type alias"() { return }
func.func private @in_type() { return }
func.func private @in_argument() { return }
func.func private @in_location() { return }
func.func private @in_field() { return }
func.func private @in_metadata() { return }
func.func private @nowhere() { return }
func.func @main() {
  func.call {callee = @in_alias}
  func.call {callee = @"in type alias"}
  func.call {callee = @in_type}
  func.call {callee = @in_argument}
  func.call {callee = @in_location}
  func.call {callee = @in_field}
  func.call {callee = @in_metadata}
  func.call {callee = @nowhere}
  %0 = sample.load {hook = #hook, type = !pointer} : !other.pointer<@in_type>
  sample.install {handlers = ["in_field"]} loc(fused<@in_location>["a"])
  return
^unused(%1: !sample.grid<!other.pointer<@in_argument>, []>):
  return
}
{-# external_resources: {entry: @in_metadata} #-}
// -----
// Inside the table, @helper is another function.
func.func private @helper()
func.func private @outer() {
  func.call {callee = @helper}
  return
}
"other.table"() ({
  func.func private @helper()
  func.func @inner() {
    func.call {callee = @outer}
    return
  }
}) {sym_name = "table"} : () -> ()
// -----
// A function that goes takes the functions inside it along.
func.func private @outer() {
  module {
    func.func private @inner() { return }
    func.call {callee = @inner}
  }
  return
}
func.func @main() {
  func.call {callee = @outer}
  return
}
// EXPECT:
// | func.func private @traps() {
// |   sample.trap
// | }
// | func.func private @leaves_early() {
// |   sample.group body {
// |     sample.leave
// |   }
// |   return
// | }
// | func.func @main() {
// |   call @traps() : () -> ()
// |   call @leaves_early() : () -> ()
// |   sample.sink
// |   return
// | }
// | // -----
// | #hook = #other.hook<@in_alias>
// | !pointer = !other.pointer<@"in type alias">
// | func.func private @in_alias() {
// |   return
// | }
// | func.func private @"in type alias"() {
// |   return
// | }
// | func.func private @in_type() {
// |   return
// | }
// | func.func private @in_argument() {
// |   return
// | }
// | func.func private @in_location() {
// |   return
// | }
// | func.func private @in_field() {
// |   return
// | }
// | func.func private @in_metadata() {
// |   return
// | }
// | func.func @main() {
// |   %0 = sample.load {hook = #hook, type = !pointer} : !other.pointer<@in_type>
// |   sample.install {handlers = ["in_field"]} loc(fused<@in_location>["a"])
// |   return
// | ^bb1(%1: !sample.grid<!other.pointer<@in_argument>, []>):
// |   return
// | }
// | {-# external_resources: {entry: @in_metadata} #-}
// | // -----
// | func.func private @helper()
// | func.func private @outer() {
// |   call @helper() : () -> ()
// |   return
// | }
// | "other.table"() ({
// |   func.func private @helper()
// |   func.func @inner() {
// |     call @outer() : () -> ()
// |     return
// |   }
// | }) {sym_name = "table"} : () -> ()
// | // -----
// | func.func @main() {
// |   module {
// |     func.func private @inner() {
// |       return
// |     }
// |   }
// |   return
// | }
