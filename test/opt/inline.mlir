// RUN: -p inline
// RUN: -p inline{max-ops=3}
func.func @main(%a: i64) -> i64 {
  %0 = func.call %a {callee = @twice} : i64
  %1 = func.call %0 {callee = @forever} : i64
  %2 = func.call %1 {callee = @outside} : i64
  %3 = func.call %2 {callee = @same} : i64
  sample.sink {mentions = [@same]}
  return %3
}
func.func private @twice(%x: i64) -> i64 {
  %0 = func.call %x {callee = @negate} : i64
  %1 = func.call %0 {callee = @negate} : i64
  return %1
}
func.func private @negate(%x: i64) -> i64 {
  %0 = sample.neg %x : i64
  return %0
}
func.func private @same(%x: i64) -> i64 {
  return %x
}
func.func private @forever(%x: i64) -> i64 {
  %0 = func.call %x {callee = @forever} : i64
  return %0
}
func.func private @outside(i64) -> i64
// EXPECT:
// with: -p inline
// | func.func @main(%0: i64) -> i64 {
// |   %1 = sample.neg %0 : i64
// |   %2 = sample.neg %1 : i64
// |   %3 = call @forever(%2) : (i64) -> i64
// |   %4 = call @outside(%3) : (i64) -> i64
// |   sample.sink {mentions = [@same]}
// |   return %4 : i64
// | }
// | func.func private @same(%0: i64) -> i64 {
// |   return %0 : i64
// | }
// | func.func private @forever(%0: i64) -> i64 {
// |   %1 = call @forever(%0) : (i64) -> i64
// |   return %1 : i64
// | }
// | func.func private @outside(i64) -> i64
// with: -p inline{max-ops=3}
// | func.func @main(%0: i64) -> i64 {
// |   %1 = call @twice(%0) : (i64) -> i64
// |   %2 = call @forever(%1) : (i64) -> i64
// |   %3 = call @outside(%2) : (i64) -> i64
// |   sample.sink {mentions = [@same]}
// |   return %3 : i64
// | }
// | func.func private @twice(%0: i64) -> i64 {
// |   %1 = sample.neg %0 : i64
// |   %2 = sample.neg %1 : i64
// |   return %2 : i64
// | }
// | func.func private @same(%0: i64) -> i64 {
// |   return %0 : i64
// | }
// | func.func private @forever(%0: i64) -> i64 {
// |   %1 = call @forever(%0) : (i64) -> i64
// |   return %1 : i64
// | }
// | func.func private @outside(i64) -> i64
