// RUN:
func.func @f(%a: i64) {
	%0 = sample.add %a %a : i64
}
// EXPECT:
// | caret.mlir:3:7: error: 'sample.add' op has 1 named results, but 0 result types
// | 	%0 = sample.add %a %a : i64
// | 	     ^
// exit status 1
