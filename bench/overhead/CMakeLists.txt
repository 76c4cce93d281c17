# Graft's side alone. `make bench` also builds mlir/, a project of its own that adds MLIR's.
find_package(benchmark REQUIRED)

add_library(bench_overhead_graft STATIC graft_side.cpp through_text.cpp)
graft_configure(bench_overhead_graft)
target_link_libraries(bench_overhead_graft PUBLIC benchmark::benchmark)

add_executable(bench_overhead main.cpp)
graft_configure(bench_overhead)
target_compile_options(bench_overhead PRIVATE -O0)
target_link_libraries(bench_overhead PRIVATE bench_overhead_graft)
add_test(NAME bench_overhead COMMAND bench_overhead --quick)
