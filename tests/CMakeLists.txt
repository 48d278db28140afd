find_package(Catch2 3 REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(bnm_tests ${unit_tests})
target_link_libraries(bnm_tests PRIVATE bnm_driver Catch2::Catch2WithMain)

add_test(NAME unit COMMAND bnm_tests)
add_test(NAME programs COMMAND Python3::Interpreter -m pytest -rs "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(programs PROPERTIES ENVIRONMENT "BNMC=$<TARGET_FILE:bnmc>")
