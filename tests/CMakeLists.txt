find_package(Catch2 3 REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_subdirectory(fuzz)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(bnm_tests ${unit_tests})
target_link_libraries(bnm_tests PRIVATE bnm_driver bnm_mutants Catch2::Catch2WithMain)

add_test(NAME unit COMMAND bnm_tests)
set_property(TEST unit PROPERTY ENVIRONMENT ${sanitizer_environment})

# Only Python's own streams are captured, so that a sanitizer's report outlives the worker that it ends.
add_test(NAME programs COMMAND Python3::Interpreter -m pytest -rsfE --capture=sys --numprocesses=logical --dist=worksteal
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_property(TEST programs PROPERTY ENVIRONMENT "BNMC=$<TARGET_FILE:bnmc>" ${sanitizer_environment}
                                                ${sanitized_python_environment})
set_property(TEST programs PROPERTY TIMEOUT 0)
