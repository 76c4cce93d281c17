# Graft's side. compare.py runs it beside egglog.
add_executable(bench_egraph EXCLUDE_FROM_ALL grow.cpp)
graft_configure(bench_egraph)
