add_subdirectory(events)
add_subdirectory(figures)
add_subdirectory(io)
add_subdirectory(numerics)

find_package(ZLIB REQUIRED)
add_library(bnm_runtime STATIC abi.cpp arena.cpp bag.cpp chunk_bytes.cpp chunks.cpp cluster/ranks.cpp
                               outer_sweep.cpp progress_file.cpp run.cpp watch.cpp)
target_link_libraries(bnm_runtime PUBLIC bnm_numerics PRIVATE ZLIB::ZLIB ${CMAKE_DL_LIBS})

# A module, so that MPI is loaded only under a launcher.
bnm_import_c_library(mpi)
add_library(bnm_mpi MODULE cluster/mpi.cpp)
target_link_libraries(bnm_mpi PRIVATE bnm_options c::mpi)
add_dependencies(bnm_runtime bnm_mpi)
