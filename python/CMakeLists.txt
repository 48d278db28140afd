find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS core/module.cpp core/python_data.cpp core/python_results.cpp)
target_link_libraries(_core PRIVATE bnm_driver)
target_compile_definitions(_core PRIVATE BNM_VERSION="${PROJECT_VERSION}")
# Hides this LLVM from any other in the process, such as Numba's.
target_link_options(_core PRIVATE "LINKER:--exclude-libs,ALL")

# The package's folder is laid out as an installation is, with bin/, lib/ and share/. In the build it is made of
# links, and so PYTHONPATH=build/python imports it.
set(package "${CMAKE_CURRENT_BINARY_DIR}/bnm")
file(MAKE_DIRECTORY "${package}")
file(GLOB sources CONFIGURE_DEPENDS bnm/*.py)
foreach(path IN LISTS sources ITEMS "${PROJECT_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/lib"
                                    "${PROJECT_BINARY_DIR}/share")
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK "${path}" "${package}/${name}" SYMBOLIC)
endforeach()

install(TARGETS _core DESTINATION lib COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY bnm/ DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
