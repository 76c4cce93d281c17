add_executable(bench_model_runner runner.cpp)
graft_configure(bench_model_runner)
target_compile_options(bench_model_runner PRIVATE -O0)
target_link_libraries(bench_model_runner PRIVATE graft::import)

add_executable(bench_call_time EXCLUDE_FROM_ALL call_time.cpp)
graft_configure(bench_call_time)
target_link_libraries(bench_call_time PRIVATE graft::import)
