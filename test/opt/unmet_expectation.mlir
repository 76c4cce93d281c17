// RUN: --verify-diagnostics
%0 = sample.const 1 : i64  // expected-warning {{something}}
sample.sink %1
// EXPECT:
// | unmet_expectation.mlir:3:13: error: unexpected error: %1 is not defined
// | sample.sink %1
// |             ^
// | unmet_expectation.mlir:2:31: error: the expected warning "something" did not come
// | %0 = sample.const 1 : i64  // expected-warning {{something}}
// |                               ^
// | unmet_expectation.mlir:9:36: error: the expected warning "something" did not come
// | // | %0 = sample.const 1 : i64  // expected-warning {{something}}
// |                                    ^
// exit status 1
