func.func @f(%0: i1, %1: index, %2: f32) -> f32 {
  %3 = "memref.alloc"(%1) : (index) -> memref<?xf32>
  "scf.if"(%0) ({
    "memref.store"(%2, %3) : (f32, memref<?xf32>) -> ()
  }) : (i1) -> ()
  %4 = "arith.addf"(%2, %2) : (f32, f32) -> f32
  "cf.cond_br"(%0, %4)[^bb1, ^bb2] : (i1, f32) -> ()
^bb1(%5: f32):
  func.return %5
^bb2:
  func.return %2
}
