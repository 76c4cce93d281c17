!pair = !other.pair<i32>
"builtin.module"() ({
  "func.func"() <{sym_name = "declared", function_type = (f32, index) -> (), sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{sym_name = "twice", function_type = (i32) -> i32, sym_visibility = "private"}> ({
  ^bb0(%0: i32):
    %1 = "arith.constant"() <{value = 2 : i32}> : () -> i32
    %2 = "arith.muli"(%0, %1) <{overflowFlags = #arith.overflow<nsw>}> : (i32, i32) -> i32
    "func.return"(%2) : (i32) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "all ops", function_type = (i32) -> (i32, !other.pair<i32>)}> ({
  ^bb0(%0: i32):
    %1 = "arith.constant"() <{value = 0 : i32}> : () -> i32 loc("a.c":1:2)
    %2 = "arith.constant"() <{value = 5.0e-1 : f32}> : () -> f32
    %3 = "arith.addi"(%0, %1) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    %4 = "arith.subi"(%3, %0) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    %5 = "arith.andi"(%3, %4) : (i32, i32) -> i32
    %6 = "arith.ori"(%5, %4) : (i32, i32) -> i32
    %7 = "arith.xori"(%6, %3) : (i32, i32) -> i32
    %8 = "arith.shli"(%7, %0) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    %9 = "arith.cmpi"(%8, %0) <{predicate = 6 : i64}> : (i32, i32) -> i1
    %10 = "arith.select"(%9, %8, %0) : (i1, i32, i32) -> i32
    %11 = "func.call"(%10) <{callee = @twice}> : (i32) -> i32
    "other.jump"(%11)[^bb1] : (i32) -> ()
  ^bb1(%12: i32):
    %13 = "builtin.unrealized_conversion_cast"(%12) : (i32) -> !other.pair<i32>
    "func.return"(%12, %13) : (i32, !other.pair<i32>) -> ()
  }) {note = "é"} : () -> ()
}) : () -> ()
