#rows = affine_map<(i, j) -> (i)>
#both = affine_map<(i, j) -> (i, j)>
#inside = affine_set<(i)[n] : (i - 1 >= 0, n - i >= 0, i mod 2 == 0)>
module @outer attributes {other.note = "a \"quoted\" } string\0A", other.flag} {
  memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.0, -0.0], [0x7FC00000, 3.5e10]]> {alignment = 64}
  func.func private @outside(complex<f32>, vector<[4]xi8>, bf16) -> (i1, index)
  func.func @tensors(%a: tensor<4x?xf32> {other.name = "a"}, %b: tensor<?x8xf32>) -> tensor<2xf32> {
    %zero = arith.constant 0.0 : f32
    %start = arith.constant dense<1.0> : tensor<4x8xf32>
    %product = linalg.matmul ins(%a, %b : tensor<4x?xf32>, tensor<?x8xf32>) outs(%start : tensor<4x8xf32>) -> tensor<4x8xf32>
    %empty = tensor.empty() : tensor<4xf32>
    %filled = linalg.fill ins(%zero : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
    %sums = linalg.generic {indexing_maps = [#both, #rows], iterator_types = ["parallel", "reduction"]}
        ins(%product : tensor<4x8xf32>) outs(%filled : tensor<4xf32>) {
    ^bb0(%x: f32, %sum: f32):
      %next = arith.addf %x, %sum fastmath<nnan, reassoc> : f32 loc(callsite("inner" at fused<"why">["x.py":1:2, "y"]))
      linalg.yield %next : f32
    } -> tensor<4xf32>
    %slice = tensor.extract_slice %sums[1] [2] [1] : tensor<4xf32> to tensor<2xf32>
    return %slice : tensor<2xf32>
  }
  func.func @loops(%m: memref<?xi32, strided<[2], offset: ?>>, %n: index, %v: vector<4xi32>) -> (i32, vector<4xi1>) {
    %one = arith.constant 1 : i32
    %yes = arith.constant true
    %wide = arith.constant 170141183460469231731687303715884105727 : i128
    %total = affine.for %i = 0 to %n iter_args(%sum = %one) -> i32 {
      %x = affine.load %m[%i floordiv 2 + symbol(%n) mod 3] : memref<?xi32, strided<[2], offset: ?>>
      %y = affine.if #inside(%i)[%n] -> i32 {
        affine.yield %x : i32
      } else {
        affine.yield %one : i32
      }
      %next = arith.addi %sum, %y overflow<nsw, nuw> : i32
      affine.yield %next : i32
    }
    %last:2 = scf.while (%p = %total, %q = %one) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ugt, %p, %q : i32
      scf.condition(%more) %p, %q : i32, i32
    } do {
    ^bb0(%p: i32, %q: i32):
      %twice = arith.shli %q, %one : i32
      %chosen = arith.select %yes, %p, %q : i32
      scf.yield %chosen, %twice : i32, i32
    }
    %mask = arith.cmpi eq, %v, %v : vector<4xi32>
    return %last#1, %mask : i32, vector<4xi1>
  }
}
