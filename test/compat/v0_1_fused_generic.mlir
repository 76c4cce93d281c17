"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<?x8x4x4xf32, "n">, tensor<8x8x2x2xf32>, tensor<128x2xf32>) -> (tensor<?xf32, "n">, tensor<16x16xf32>)}> ({
  ^bb0(%0: tensor<?x8x4x4xf32, "n">, %1: tensor<8x8x2x2xf32>, %2: tensor<128x2xf32>):
    %3 = "prim.reshape"(%2) <{shape = [16, 16]}> : (tensor<128x2xf32>) -> tensor<16x16xf32>
    %4 = "fusion.kernel"() ({
      %5 = "prim.transpose"(%0) <{permutation = array<i64: 0, 2, 3, 1>}> : (tensor<?x8x4x4xf32, "n">) -> tensor<?x4x4x8xf32, "n">
      "fusion.yield"(%5) : (tensor<?x4x4x8xf32, "n">) -> ()
    }) : () -> tensor<?x4x4x8xf32, "n">
    %6 = "jit.conv"(%4, %1) <{groups = 1 : i64, steps = array<i64: 1, 1>, dilations = array<i64: 1, 1>, low = array<i64: 1, 1>, winograd = false}> : (tensor<?x4x4x8xf32, "n">, tensor<8x8x2x2xf32>) -> tensor<?x4x4x8xf32, "n">
    %7 = "fusion.kernel"() ({
      %8 = "prim.transpose"(%6) <{permutation = array<i64: 0, 3, 1, 2>}> : (tensor<?x4x4x8xf32, "n">) -> tensor<?x8x4x4xf32, "n">
      "fusion.yield"(%8) : (tensor<?x8x4x4xf32, "n">) -> ()
    }) : () -> tensor<?x8x4x4xf32, "n">
    %9 = "jit.matmul"(%7, %2) <{extents = ["n", 128, 2], lhs_layout = [0, 128, 1], rhs_layout = [0, 2, 1], output_layout = [0, 2, 1]}> : (tensor<?x8x4x4xf32, "n">, tensor<128x2xf32>) -> tensor<?x2xf32, "n">
    %10 = "fusion.kernel"() ({
      %11 = "prim.exp"(%9) : (tensor<?x2xf32, "n">) -> tensor<?x2xf32, "n">
      %12 = "prim.reduce"(%11) <{kind = "sum", axes = array<i64: 1>}> : (tensor<?x2xf32, "n">) -> tensor<?xf32, "n">
      "fusion.yield"(%12) : (tensor<?xf32, "n">) -> ()
    }) : () -> tensor<?xf32, "n">
    "func.return"(%10, %3) : (tensor<?xf32, "n">, tensor<16x16xf32>) -> ()
  }) : () -> ()
}) : () -> ()
