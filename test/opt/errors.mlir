// RUN: --split-input-file --verify-diagnostics
%0 = "sample.neg"(%1) : (i64) -> i64  // expected-error {{%1 is not defined}}
// -----
%0 = sample.const 1 : i64
%0 = sample.const 2 : i64  // expected-error {{%0 is defined a second time}}
// -----
%0 = sample.const 1 : i64
// expected-error @+1 {{%0 is used as i32, but is i64}}
%1 = "sample.neg"(%0) : (i32) -> i32
// -----
%0 = sample.const 1 : i64
// expected-error @below {{'sample.add' op takes 2 operands, but has 1}}
%1 = sample.add %0 : i64
// -----
%0 = sample.const 1 : i64
%1 = sample.neg %0#1 : i64
// expected-error @above {{names only 1 of its op's results}}
// -----
%0 = "sample.const"() : () -> i64  // expected-error {{needs the attribute 'value'}}
// -----
%0 = sample.const 99999999999999999999 : i64  // expected-error {{out of range}}
// -----
%0 = sample.const 1 : i32  // expected-error {{result 'result' must be i64, but is i32}}
// -----
%0 = sample.const 1 : tensor<i64>  // expected-error {{unknown type 'tensor'}}
// -----
"other.op"() : () -> ()  // expected-error {{unknown op 'other.op'}}
// -----
"sample.sink"() {a = 1, a = 2} : () -> ()  // expected-error {{'a' is given twice}}
// -----
"sample.sink"() {a = (1]} : () -> ()  // expected-error {{expected ')'}}
// -----
sample.everything (), () {mode = slow}  // expected-error {{expected one of fast, exact}}
// -----
"sample.group"() : () -> ()  // expected-error {{takes 1 region, but has 0}}
// -----
func.func @f() {
  sample.branch [^a, ^a]  // expected-error {{no block of this region has this name}}
}
// -----
func.func @f(%a: i64) -> i32 {
  return %a  // expected-error {{has the operands (i64), but the function's type says (i32)}}
}
// -----
func.func @f(%a: i64) {
  // expected-error @+1 {{result #0 is !sample.grid<i64, [3]>, but its operands give !sample.grid<i64, [2]>}}
  %0 = sample.splat %a {extents = [2]} : !sample.grid<i64, [3]>
  return
}
// -----
func.func @f() {
  sample.sink %0  // expected-error {{operand #0 does not dominate this use}}
  %0 = sample.const 1 : i64  // expected-note {{it is defined here}}
  return
}
// -----
%0 = arith.constant 256 : i8  // expected-error {{does not fit in i8}}
// -----
%0 = arith.constant 1.5 : i8  // expected-error {{is not a value of i8}}
// -----
%0 = "arith.constant"() <{value = %x : f32}> : () -> f32  // expected-error {{is not a value of f32}}
// -----
// expected-error @+1 {{has a value of type i32, but a result of type i64}}
%0 = "arith.constant"() <{value = 1 : i32}> : () -> i64
// EXPECT:
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
