// RUN:
func.func @f(%a: i64) {
	%0 = sample.add %a %a : i64
}
// EXPECT:
// | caret.mlir:3:21: error: expected ','
// | 	%0 = sample.add %a %a : i64
// | 	                   ^
// exit status 1
