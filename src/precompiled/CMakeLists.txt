graft_library(precompiled optimize.cpp text.cpp)
target_compile_options(graft_precompiled PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_compile_definitions(graft_precompiled INTERFACE GRAFT_PRECOMPILED)
