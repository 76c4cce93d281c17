!list = !llvm.struct<"list", (i64, ptr, array<2 x struct<packed (i8, f16)>>)>
llvm.mlir.global internal constant @greeting("hi // there\00") {addr_space = 0 : i32}
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.func @walk(%node: !llvm.ptr {llvm.noalias}) -> i64 {
  %field = llvm.getelementptr inbounds %node[0, 0] : (!llvm.ptr) -> !llvm.ptr, !list
  %value = llvm.load volatile %field : !llvm.ptr -> i64
  %text = llvm.mlir.addressof @greeting : !llvm.ptr
  %count = llvm.call @printf(%text, %value) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i64) -> i32
  llvm.switch %count : i32, ^done(%value : i64) [7: ^again]
^again:
  llvm.unreachable
^done(%result: i64):
  llvm.return %result : i64
}
func.func @out_of_order(%c: i1, %a: i32, %any: tensor<*xf32>, %odd: tuple<si8, none, f8E4M3FN>) -> i32 {
  cf.br ^second
^third(%x: i32):
  %sum = arith.addi %x, %later : i32
  return %sum : i32
^second:
  %later = arith.muli %a, %a : i32
  cf.cond_br %c, ^third(%a : i32), ^second
}
func.func @constants() -> (tensor<1xi32>, tensor<3xi1>, tensor<2xui8, "encoded">, tensor<f64>, tensor<0x2xi64>) {
  %0 = arith.constant dense_resource<blob> : tensor<1xi32>
  %1 = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %2 = "other.make"() {a = sparse<[[0]], [2.0]> : tensor<4xf32>, b = @x::@y, c = distinct[0]<1 : i8>, d = #other<"a>" [ b ]>,
                       e = array<i1: true>, "f g" = {}, h = (i1) -> ((i2) -> i3)} : () -> tensor<2xui8, "encoded">
  %3 = arith.constant dense<0x7FF0000000000000> : tensor<f64>
  %4 = arith.constant dense<> : tensor<0x2xi64>
  %5 = builtin.unrealized_conversion_cast %3 : tensor<f64> to tensor<?x?xf64, ["n", "m"]>
  return %0, %1, %2, %3, %4 : tensor<1xi32>, tensor<3xi1>, tensor<2xui8, "encoded">, tensor<f64>, tensor<0x2xi64>
}
{-# dialect_resources: { builtin: { blob: "0x0400000001000000" } } #-}
