find_package(benchmark REQUIRED)

add_executable(bench_scopes merge_groups_bench.cpp scope_passes_bench.cpp)
graft_configure(bench_scopes)
target_link_libraries(bench_scopes PRIVATE benchmark::benchmark_main)
add_test(NAME bench_scopes_runs COMMAND bench_scopes --benchmark_filter=/1000$ --benchmark_min_time=0)
