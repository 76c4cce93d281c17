"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<?x8x4x4xf32, "n">, tensor<8x8x2x2xf32>, tensor<128x2xf32>) -> (tensor<?xf32, "n">, tensor<16x16xf32>)}> ({
  ^bb0(%0: tensor<?x8x4x4xf32, "n">, %1: tensor<8x8x2x2xf32>, %2: tensor<128x2xf32>):
    %3 = "jit.alias"(%2) : (tensor<128x2xf32>) -> tensor<16x16xf32>
    %4 = "jit.kernel"(%0) <{kernel = "copy_0", sizes = ["n"], checks = [], rows = [], by_rows = array<i64>}> : (tensor<?x8x4x4xf32, "n">) -> tensor<?x4x4x8xf32, "n">
    %5 = "jit.conv"(%4, %1) <{groups = 1 : i64, steps = array<i64: 1, 1>, dilations = array<i64: 1, 1>, low = array<i64: 1, 1>, winograd = false}> : (tensor<?x4x4x8xf32, "n">, tensor<8x8x2x2xf32>) -> tensor<?x4x4x8xf32, "n">
    %6 = "jit.kernel"(%5) <{kernel = "copy_1", sizes = ["n"], checks = [], rows = [], by_rows = array<i64>}> : (tensor<?x4x4x8xf32, "n">) -> tensor<?x8x4x4xf32, "n">
    %7 = "jit.matmul"(%6, %2) <{extents = ["n", 128, 2], lhs_layout = [0, 128, 1], rhs_layout = [0, 2, 1], output_layout = [0, 2, 1]}> : (tensor<?x8x4x4xf32, "n">, tensor<128x2xf32>) -> tensor<?x2xf32, "n">
    %8 = "jit.kernel"(%7) <{kernel = "fused_exp_sum_2", sizes = ["n"], checks = [], rows = [], by_rows = array<i64>}> : (tensor<?x2xf32, "n">) -> tensor<?xf32, "n">
    "func.return"(%8, %3) : (tensor<?xf32, "n">, tensor<16x16xf32>) -> ()
  }) : () -> ()
}) : () -> ()
