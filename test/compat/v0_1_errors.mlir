%0 = arith.constant 256 : i8  // expected-error {{i8}}
// -----
// expected-error @+1 {{}}
%0 = arith.addi %missing, %missing : i8
