# Unpacks the models that tests run into build/data/NAME. Each archive is the output
# of the script beside it.
function(graft_unpack archive name)
  set(folder ${PROJECT_BINARY_DIR}/data/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${archive})
  if(${archive} IS_NEWER_THAN ${folder}.stamp)
    file(REMOVE_RECURSE ${folder} ${folder}.part)
    file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${folder}.part)
    file(GLOB top ${folder}.part/*)
    file(RENAME ${top} ${folder})
    file(REMOVE_RECURSE ${folder}.part)
    file(TOUCH ${folder}.stamp)
  endif()
endfunction()

graft_unpack(${CMAKE_CURRENT_SOURCE_DIR}/hazards.tar.xz hazards)
graft_unpack(${PROJECT_SOURCE_DIR}/bench/models/small.tar.xz workloads)
graft_unpack(${CMAKE_CURRENT_SOURCE_DIR}/paddle.tar.xz paddle)
graft_unpack(${CMAKE_CURRENT_SOURCE_DIR}/operators.tar.xz operators)
