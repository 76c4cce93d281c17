// RUN: -p inline,canonicalize,cse --allow-unregistered
// A module is a graph region, so an op may use its own result. Nothing can take its place.
func.func @same(%0: i32) -> i32 {
  func.return %0
}
%other = "other.make"() : () -> i32
%rule = "arith.andi"(%rule, %other) : (i32, i32) -> i32
%first = "func.call"(%second) <{callee = @same}> : (i32) -> i32
%second = "func.call"(%first) <{callee = @same}> : (i32) -> i32
"other.use"(%rule, %first) : (i32, i32) -> ()
// EXPECT:
// | func.func @same(%0: i32) -> i32 {
// |   return %0 : i32
// | }
// | %0 = "other.make"() : () -> i32
// | %1 = arith.andi %1, %0 : i32
// | %2 = func.call @same(%2) : (i32) -> i32
// | "other.use"(%1, %2) : (i32, i32) -> ()
