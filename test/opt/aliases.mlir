// RUN: --allow-unregistered --split-input-file --verify-diagnostics
%0 = "other.make"() : () -> !pair
!pair = !other.pair<i32>  // expected-error {{!pair is defined after its use}}
// -----
"other.first"() : () -> () loc(#place)
!pair = !other.pair<i32>
%0 = "other.make"() : () -> !pair
#place = loc("a.c":1:2)
// EXPECT:
// | // -----
// | !pair = !other.pair<i32>
// | "other.first"() : () -> () loc(#place)
// | %0 = "other.make"() : () -> !other.pair<i32>
// | #place = loc("a.c":1:2)
