"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<?x4xf32, "n">, tensor<2xi64>, tensor<1x2x5xf32>) -> (tensor<?x4xf32, "n">, tensor<4xf32>, tensor<1x2x3xf32>, tensor<4xi64>, tensor<4xf32>, tensor<?xi64, "k">)}> ({
  ^bb0(%0: tensor<?x4xf32, "n">, %1: tensor<2xi64>, %2: tensor<1x2x5xf32>):
    "prim.require"() <{relation = "at_most", lhs = 1, rhs = "n", what = "x is empty"}> : () -> ()
    %3 = "prim.constant"() <{data = "0x0000803F000000400000404000008040"}> : () -> tensor<4xf32>
    %4 = "prim.splat"() <{value = 0.5 : f32, shape = []}> : () -> tensor<f32>
    %5 = "prim.generate_shape"() <{type = "i64", contents = ["n", 4], shape = array<i64: 2>}> : () -> tensor<2xi64>
    %6 = "nn.expand"(%3, %5) : (tensor<4xf32>, tensor<2xi64>) -> tensor<?x4xf32, "n">
    %7 = "nn.reshape"(%0, %5) <{zero_copies = false}> : (tensor<?x4xf32, "n">, tensor<2xi64>) -> tensor<?x4xf32, "n">
    %8 = "nn.elementwise"(%7, %4) <{op = "mul"}> : (tensor<?x4xf32, "n">, tensor<f32>) -> tensor<?x4xf32, "n">
    %9 = "nn.add_n"(%8, %6, %3) : (tensor<?x4xf32, "n">, tensor<?x4xf32, "n">, tensor<4xf32>) -> tensor<?x4xf32, "n">
    %10 = "nn.gelu"(%9) <{approximate = true}> : (tensor<?x4xf32, "n">) -> tensor<?x4xf32, "n">
    %11 = "nn.softmax"(%10) <{axes = array<i64: 1>}> : (tensor<?x4xf32, "n">) -> tensor<?x4xf32, "n">
    %12 = "nn.log_softmax"(%11) <{axes = array<i64: 1>}> : (tensor<?x4xf32, "n">) -> tensor<?x4xf32, "n">
    %13 = "nn.layer_norm"(%12, %3, %3) <{axes = array<i64: 1>, epsilon = 0.001 : f64}> : (tensor<?x4xf32, "n">, tensor<4xf32>, tensor<4xf32>) -> tensor<?x4xf32, "n">
    %14 = "nn.rms_norm"(%13, %3) <{axes = array<i64: 1>, epsilon = 0.001 : f64}> : (tensor<?x4xf32, "n">, tensor<4xf32>) -> tensor<?x4xf32, "n">
    %15 = "nn.batch_norm"(%14, %3, %3, %3, %3) <{epsilon = 0.001 : f64}> : (tensor<?x4xf32, "n">, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<?x4xf32, "n">
    %16 = "prim.transpose"(%15) <{permutation = array<i64: 1, 0>}> : (tensor<?x4xf32, "n">) -> tensor<4x?xf32, "n">
    %17 = "prim.matmul"(%16, %0) : (tensor<4x?xf32, "n">, tensor<?x4xf32, "n">) -> tensor<4x4xf32>
    %18 = "nn.matmul"(%0, %17) : (tensor<?x4xf32, "n">, tensor<4x4xf32>) -> tensor<?x4xf32, "n">
    %19 = "nn.mean"(%18) <{axes = array<i64: 0>, keep_dims = false}> : (tensor<?x4xf32, "n">) -> tensor<4xf32>
    %20, %21 = "nn.split"(%19) <{axis = 0 : i64, sizes = [1, 3]}> : (tensor<4xf32>) -> (tensor<1xf32>, tensor<3xf32>)
    %22 = "prim.concat"(%21, %20) <{axis = 0 : i64}> : (tensor<3xf32>, tensor<1xf32>) -> tensor<4xf32>
    %23 = "prim.scan"(%22) <{axis = 0 : i64}> : (tensor<4xf32>) -> tensor<4xf32>
    %24 = "prim.gather"(%3, %1) <{first_axis = 0 : i64, sources = array<i64: -1>}> : (tensor<4xf32>, tensor<2xi64>) -> tensor<2xf32>
    %25 = "prim.scatter"(%23, %1, %24) <{combiner = "add"}> : (tensor<4xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<4xf32>
    %26 = "prim.argsort"(%3) <{axis = 0 : i64, descending = true}> : (tensor<4xf32>) -> tensor<4xi64>
    %27 = "prim.reshape"(%3) <{shape = [2, 2, 1]}> : (tensor<4xf32>) -> tensor<2x2x1xf32>
    %28 = "prim.conv"(%2, %27) <{groups = 1 : i64, steps = array<i64: 1>, dilations = array<i64: 1>, low = array<i64: 0>, high = array<i64: 0>}> : (tensor<1x2x5xf32>, tensor<2x2x1xf32>) -> tensor<1x2x5xf32>
    %29 = "prim.pad"(%28, %4) <{low = [0, 0, 1], high = [0, 0, 1]}> : (tensor<1x2x5xf32>, tensor<f32>) -> tensor<1x2x7xf32>
    %30 = "prim.slice"(%29) <{starts = [0, 0, 6], steps = array<i64: 1, 1, -1>, shape = [1, 2, 6]}> : (tensor<1x2x7xf32>) -> tensor<1x2x6xf32>
    %31 = "prim.window"(%30) <{sizes = array<i64: 2>, steps = array<i64: 2>, dilations = array<i64: 1>}> : (tensor<1x2x6xf32>) -> tensor<1x2x3x2xf32>
    %32 = "prim.reduce"(%31) <{kind = "max", axes = array<i64: 3>}> : (tensor<1x2x3x2xf32>) -> tensor<1x2x3xf32>
    %33 = "prim.broadcast"(%4) <{axes = array<i64>, shape = [4]}> : (tensor<f32>) -> tensor<4xf32>
    %34 = "prim.asin"(%33) : (tensor<4xf32>) -> tensor<4xf32>
    %35 = "prim.acos"(%34) : (tensor<4xf32>) -> tensor<4xf32>
    %36 = "prim.atan"(%35) : (tensor<4xf32>) -> tensor<4xf32>
    %37 = "prim.sin"(%36) : (tensor<4xf32>) -> tensor<4xf32>
    %38 = "prim.cos"(%37) : (tensor<4xf32>) -> tensor<4xf32>
    %39 = "prim.tan"(%38) : (tensor<4xf32>) -> tensor<4xf32>
    %40 = "prim.sinh"(%39) : (tensor<4xf32>) -> tensor<4xf32>
    %41 = "prim.cosh"(%40) : (tensor<4xf32>) -> tensor<4xf32>
    %42 = "prim.asinh"(%41) : (tensor<4xf32>) -> tensor<4xf32>
    %43 = "prim.exp"(%42) : (tensor<4xf32>) -> tensor<4xf32>
    %44 = "prim.acosh"(%43) : (tensor<4xf32>) -> tensor<4xf32>
    %45 = "prim.tanh"(%44) : (tensor<4xf32>) -> tensor<4xf32>
    %46 = "prim.atanh"(%45) : (tensor<4xf32>) -> tensor<4xf32>
    %47 = "prim.expm1"(%46) : (tensor<4xf32>) -> tensor<4xf32>
    %48 = "prim.log1p"(%47) : (tensor<4xf32>) -> tensor<4xf32>
    %49 = "prim.erf"(%48) : (tensor<4xf32>) -> tensor<4xf32>
    %50 = "prim.sigmoid"(%49) : (tensor<4xf32>) -> tensor<4xf32>
    %51 = "prim.sqrt"(%50) : (tensor<4xf32>) -> tensor<4xf32>
    %52 = "prim.log"(%51) : (tensor<4xf32>) -> tensor<4xf32>
    %53 = "prim.neg"(%52) : (tensor<4xf32>) -> tensor<4xf32>
    %54 = "prim.abs"(%53) : (tensor<4xf32>) -> tensor<4xf32>
    %55 = "prim.add"(%54, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %56 = "prim.mul"(%55, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %57 = "prim.pow"(%56, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %58 = "prim.sub"(%57, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %59 = "prim.rem"(%58, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %60 = "prim.div"(%59, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %61 = "prim.min"(%60, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %62 = "prim.max"(%61, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %63 = "prim.floor"(%62) : (tensor<4xf32>) -> tensor<4xf32>
    %64 = "prim.ceil"(%63) : (tensor<4xf32>) -> tensor<4xf32>
    %65 = "prim.round"(%64) : (tensor<4xf32>) -> tensor<4xf32>
    %66 = "prim.iota"() <{type = "i64", size = 4}> : () -> tensor<4xi64>
    %67 = "prim.shl"(%26, %66) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
    %68 = "prim.shr"(%67, %26) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
    %69 = "prim.not"(%68) : (tensor<4xi64>) -> tensor<4xi64>
    %70 = "prim.eq"(%69, %66) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
    %71 = "prim.ne"(%68, %66) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
    %72 = "prim.lt"(%67, %66) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
    %73 = "prim.le"(%26, %66) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
    %74 = "prim.or"(%70, %71) : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
    %75 = "prim.and"(%74, %73) : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
    %76 = "prim.xor"(%75, %72) : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
    %77 = "prim.cast"(%69) <{to = "f32"}> : (tensor<4xi64>) -> tensor<4xf32>
    %78 = "prim.select"(%76, %65, %77) : (tensor<4xi1>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %79 = "prim.reduce"(%1) <{kind = "sum", axes = array<i64: 0>}> : (tensor<2xi64>) -> tensor<i64>
    %80 = "prim.splat"() <{value = 1 : i64, shape = []}> : () -> tensor<i64>
    %81 = "prim.lt"(%79, %80) : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %82 = "flow.if"(%81) ({
      "flow.yield"(%78) : (tensor<4xf32>) -> ()
    }, {
      %83 = "prim.neg"(%78) : (tensor<4xf32>) -> tensor<4xf32>
      "flow.yield"(%83) : (tensor<4xf32>) -> ()
    }) : (tensor<i1>) -> tensor<4xf32>
    %84 = "flow.while"(%79) ({
    ^bb0(%85: tensor<i64>):
      %86 = "prim.lt"(%80, %85) : (tensor<i64>, tensor<i64>) -> tensor<i1>
      "flow.yield"(%86) : (tensor<i1>) -> ()
    }, {
    ^bb0(%87: tensor<i64>):
      %88 = "prim.sub"(%87, %80) : (tensor<i64>, tensor<i64>) -> tensor<i64>
      "flow.yield"(%88) : (tensor<i64>) -> ()
    }) : (tensor<i64>) -> tensor<i64>
    "prim.bind_dims"(%84) <{symbols = ["k"]}> : (tensor<i64>) -> ()
    %89 = "prim.iota"() <{type = "i64", size = "k"}> : () -> tensor<?xi64, "k">
    "func.return"(%18, %25, %32, %69, %82, %89) : (tensor<?x4xf32, "n">, tensor<4xf32>, tensor<1x2x3xf32>, tensor<4xi64>, tensor<4xf32>, tensor<?xi64, "k">) -> ()
  }) {graft.inputs = ["x", "at", "image"]} : () -> ()
}) : () -> ()
