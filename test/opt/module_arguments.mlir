// RUN: --allow-unregistered
"builtin.module"() ({
^bb0(%outer: i32):
  "other.use"(%outer) : (i32) -> ()
  "builtin.module"() ({
  ^bb0(%inner: i8):
    "other.use"(%inner) : (i8) -> ()
  }) : () -> ()
}) : () -> ()
// EXPECT:
// | "builtin.module"() ({
// | ^bb0(%0: i32):
// |   "other.use"(%0) : (i32) -> ()
// |   "builtin.module"() ({
// |   ^bb0(%1: i8):
// |     "other.use"(%1) : (i8) -> ()
// |   }) : () -> ()
// | }) : () -> ()
