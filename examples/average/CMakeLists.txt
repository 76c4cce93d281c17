# test/docs/outputs.py runs it, as README.md shows.
graft_example(average_opt average.cpp)
target_link_libraries(average_opt PRIVATE graft::opt)
