func.func @main(%x: tensor<?x4xf32, "n">, %at: tensor<2xi64>, %image: tensor<1x2x5xf32>) -> (tensor<?x4xf32, "n">, tensor<4xf32>, tensor<1x2x3xf32>, tensor<4xi64>, tensor<4xf32>, tensor<?xi64, "k">) attributes {graft.inputs = ["x", "at", "image"]} {
  prim.require {relation = at_most, lhs = 1, rhs = "n", what = "x is empty"}
  %w = prim.constant {data = "0x0000803F000000400000404000008040"} : tensor<4xf32>
  %half = prim.splat {value = 0.5 : f32, shape = []} : tensor<f32>
  %shape = prim.generate_shape {type = i64, contents = ["n", 4], shape = [2]} : tensor<2xi64>
  %wide = nn.expand %w, %shape : tensor<?x4xf32, "n">
  %same = nn.reshape %x, %shape {zero_copies = false} : tensor<?x4xf32, "n">
  %a = nn.elementwise %same, %half {op = mul} : tensor<?x4xf32, "n">
  %b = nn.add_n %a, %wide, %w : tensor<?x4xf32, "n">
  %c = nn.gelu %b {approximate = true} : tensor<?x4xf32, "n">
  %d = nn.softmax %c {axes = [1]} : tensor<?x4xf32, "n">
  %e = nn.log_softmax %d {axes = [1]} : tensor<?x4xf32, "n">
  %f = nn.layer_norm %e, %w, %w {axes = [1], epsilon = 1.0e-3} : tensor<?x4xf32, "n">
  %g = nn.rms_norm %f, %w {axes = [1], epsilon = 1.0e-3} : tensor<?x4xf32, "n">
  %h = nn.batch_norm %g, %w, %w, %w, %w {epsilon = 1.0e-3} : tensor<?x4xf32, "n">
  %t = prim.transpose %h {permutation = [1, 0]} : tensor<4x?xf32, "n">
  %p = prim.matmul %t, %x : tensor<4x4xf32>
  %q = nn.matmul %x, %p : tensor<?x4xf32, "n">
  %mean = nn.mean %q {axes = [0], keep_dims = false} : tensor<4xf32>
  %low, %high = nn.split %mean {axis = 0, sizes = [1, 3]} : tensor<1xf32>, tensor<3xf32>
  %joined = prim.concat %high, %low {axis = 0} : tensor<4xf32>
  %scan = prim.scan %joined {axis = 0} : tensor<4xf32>
  %taken = prim.gather %w, %at {first_axis = 0, sources = [-1]} : tensor<2xf32>
  %put = prim.scatter %scan, %at, %taken {combiner = add} : tensor<4xf32>
  %order = prim.argsort %w {axis = 0, descending = true} : tensor<4xi64>
  %filter = prim.reshape %w {shape = [2, 2, 1]} : tensor<2x2x1xf32>
  %conv = prim.conv %image, %filter {groups = 1, steps = [1], dilations = [1], low = [0], high = [0]} : tensor<1x2x5xf32>
  %padded = prim.pad %conv, %half {low = [0, 0, 1], high = [0, 0, 1]} : tensor<1x2x7xf32>
  %cut = prim.slice %padded {starts = [0, 0, 6], steps = [1, 1, -1], shape = [1, 2, 6]} : tensor<1x2x6xf32>
  %windows = prim.window %cut {sizes = [2], steps = [2], dilations = [1]} : tensor<1x2x3x2xf32>
  %pooled = prim.reduce %windows {kind = max, axes = [3]} : tensor<1x2x3xf32>
  %v0 = prim.broadcast %half {axes = [], shape = [4]} : tensor<4xf32>
  %v1 = prim.asin %v0 : tensor<4xf32>
  %v2 = prim.acos %v1 : tensor<4xf32>
  %v3 = prim.atan %v2 : tensor<4xf32>
  %v4 = prim.sin %v3 : tensor<4xf32>
  %v5 = prim.cos %v4 : tensor<4xf32>
  %v6 = prim.tan %v5 : tensor<4xf32>
  %v7 = prim.sinh %v6 : tensor<4xf32>
  %v8 = prim.cosh %v7 : tensor<4xf32>
  %v9 = prim.asinh %v8 : tensor<4xf32>
  %v10 = prim.exp %v9 : tensor<4xf32>
  %v11 = prim.acosh %v10 : tensor<4xf32>
  %v12 = prim.tanh %v11 : tensor<4xf32>
  %v13 = prim.atanh %v12 : tensor<4xf32>
  %v14 = prim.expm1 %v13 : tensor<4xf32>
  %v15 = prim.log1p %v14 : tensor<4xf32>
  %v16 = prim.erf %v15 : tensor<4xf32>
  %v17 = prim.sigmoid %v16 : tensor<4xf32>
  %v18 = prim.sqrt %v17 : tensor<4xf32>
  %v19 = prim.log %v18 : tensor<4xf32>
  %v20 = prim.neg %v19 : tensor<4xf32>
  %v21 = prim.abs %v20 : tensor<4xf32>
  %v22 = prim.add %v21, %w : tensor<4xf32>
  %v23 = prim.mul %v22, %w : tensor<4xf32>
  %v24 = prim.pow %v23, %w : tensor<4xf32>
  %v25 = prim.sub %v24, %w : tensor<4xf32>
  %v26 = prim.rem %v25, %w : tensor<4xf32>
  %v27 = prim.div %v26, %w : tensor<4xf32>
  %v28 = prim.min %v27, %w : tensor<4xf32>
  %v29 = prim.max %v28, %w : tensor<4xf32>
  %v30 = prim.floor %v29 : tensor<4xf32>
  %v31 = prim.ceil %v30 : tensor<4xf32>
  %v32 = prim.round %v31 : tensor<4xf32>
  %i0 = prim.iota {type = i64, size = 4} : tensor<4xi64>
  %i1 = prim.shl %order, %i0 : tensor<4xi64>
  %i2 = prim.shr %i1, %order : tensor<4xi64>
  %i3 = prim.not %i2 : tensor<4xi64>
  %eq = prim.eq %i3, %i0 : tensor<4xi1>
  %ne = prim.ne %i2, %i0 : tensor<4xi1>
  %lt = prim.lt %i1, %i0 : tensor<4xi1>
  %le = prim.le %order, %i0 : tensor<4xi1>
  %b0 = prim.or %eq, %ne : tensor<4xi1>
  %b1 = prim.and %b0, %le : tensor<4xi1>
  %b2 = prim.xor %b1, %lt : tensor<4xi1>
  %real = prim.cast %i3 {to = f32} : tensor<4xf32>
  %chosen = prim.select %b2, %v32, %real : tensor<4xf32>
  %size = prim.reduce %at {kind = sum, axes = [0]} : tensor<i64>
  %one = prim.splat {value = 1 : i64, shape = []} : tensor<i64>
  %small = prim.lt %size, %one : tensor<i1>
  %either = flow.if %small : tensor<4xf32> then_branch {
    flow.yield %chosen
  } else_branch {
    %turned = prim.neg %chosen : tensor<4xf32>
    flow.yield %turned
  }
  %last = flow.while %size : tensor<i64> condition(%i: tensor<i64>) {
    %more = prim.lt %one, %i : tensor<i1>
    flow.yield %more
  } body(%j: tensor<i64>) {
    %next = prim.sub %j, %one : tensor<i64>
    flow.yield %next
  }
  prim.bind_dims %last {symbols = ["k"]}
  %counted = prim.iota {type = i64, size = "k"} : tensor<?xi64, "k">
  func.return %q, %put, %pooled, %i3, %either, %counted
}
