file(GLOB sources CONFIGURE_DEPENDS *.cpp)
graft_library(opt ${sources})
target_compile_options(graft_opt PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_libraries(graft_opt PRIVATE graft::system ${CMAKE_DL_LIBS})

# CLI11 is slow to optimise, and runs once.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
