file(GLOB sources CONFIGURE_DEPENDS *.cpp)
graft_library(opt ${sources})
target_compile_options(graft_opt PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_libraries(graft_opt PRIVATE graft::system ${CMAKE_DL_LIBS})

# A proof spends its time in the solver.
set_source_files_properties(prove.cpp solver.cpp PROPERTIES COMPILE_OPTIONS -O0)
