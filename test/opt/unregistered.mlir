// RUN: --allow-unregistered --generic
#map = affine_map<(d0, d1) -> (d0 floordiv 2,   // a comment
                               d1)>
#set = affine_set<(d0)[s0] : (d0 - 10 >= 0, s0 - d0 <= 0)>
!pair = !other.pair<a,  "x>" >
"builtin.module"() <{sym_name = "m"}> ({
  "other.graph"() ({
    %0 = "other.use"(%1#1) {map = #map, "odd name" = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>} : (!pair) -> si8 loc(#loc)
    %1:2 = "other.make"() <{set = #set, kind = #other<kind  X>}> : () -> (memref<4x?xf32, #map>, !pair)
  }, {
  }, {
  ^empty:
  }) : () -> ()
  "func.func"() <{arg_attrs = [{a.b}], function_type = (f32) -> (), sym_name = "f"}> ({
  ^bb0(%x: f32):
    %c = "arith.constant"() <{value = 1.5e+00 : f32}> : () -> f32
    "other.br"()[^bb2] : () -> ()
  ^bb1:
    "other.use"(%later) : (f32) -> ()
    "func.return"() : () -> ()
  ^bb2:
    %later = "other.neg"(%x) : (f32) -> f32
    "other.br"()[^bb1] : () -> ()
  }) : () -> ()
}) : () -> ()
#loc = loc(callsite("a" at fused["x":1:2, "y"]))
{-# dialect_resources: { builtin: { blob: "0x0400000001000000" } } #-}
// EXPECT:
// | #map = affine_map<(d0, d1) -> (d0 floordiv 2, d1)>
// | #set = affine_set<(d0)[s0] : (d0 - 10 >= 0, s0 - d0 <= 0)>
// | !pair = !other.pair<a,  "x>" >
// | "builtin.module"() <{sym_name = "m"}> ({
// |   "other.graph"() ({
// |     %0 = "other.use"(%1) {map = #map, "odd name" = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>} : (!other.pair<a,  "x>" >) -> si8 loc(#loc)
// |     %2, %1 = "other.make"() <{kind = #other<kind  X>, set = #set}> : () -> (memref<4x?xf32, #map>, !other.pair<a,  "x>" >)
// |   }, {
// |   }, {
// |   ^bb0:
// |   }) : () -> ()
// |   "func.func"() <{sym_name = "f", function_type = (f32) -> (), arg_attrs = [{a.b}]}> ({
// |   ^bb0(%3: f32):
// |     %4 = "arith.constant"() <{value = 1.500000e+00 : f32}> : () -> f32
// |     "other.br"()[^bb2] : () -> ()
// |   ^bb1:
// |     "other.use"(%5) : (f32) -> ()
// |     "func.return"() : () -> ()
// |   ^bb2:
// |     %5 = "other.neg"(%3) : (f32) -> f32
// |     "other.br"()[^bb1] : () -> ()
// |   }) : () -> ()
// | }) : () -> ()
// | #loc = loc(callsite("a" at fused["x":1:2, "y"]))
// | {-# dialect_resources: {builtin: {blob: "0x0400000001000000"}} #-}
