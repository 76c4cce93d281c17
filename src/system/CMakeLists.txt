# Files, processes, threads and signals. It is no part of the API.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
graft_library(system ${sources})
target_link_libraries(graft_system PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(graft_system PRIVATE -ffunction-sections)
