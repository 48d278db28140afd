add_subdirectory(events)
add_subdirectory(figures)
add_subdirectory(io)
add_subdirectory(numerics)

add_library(bnm_runtime STATIC abi.cpp arena.cpp bag.cpp chunks.cpp run.cpp watch.cpp)
target_link_libraries(bnm_runtime PUBLIC bnm_numerics)
