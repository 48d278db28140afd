find_package(LLVM 22.1 REQUIRED CONFIG)
find_package(sleef REQUIRED CONFIG)

# The static libraries, because loading the shared one takes longer than a cached run does.
llvm_map_components_to_libnames(llvm_libraries BitReader BitWriter ipo OrcJIT ScalarOpts X86CodeGen)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(bnm_codegen STATIC ${sources})
target_include_directories(bnm_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} "${BOOST_INCLUDE_DIR}")
target_link_libraries(bnm_codegen PUBLIC bnm_ir bnm_runtime PRIVATE bnm_passes sleef::sleef ${llvm_libraries})
# It tells the cache and saved progress which build they belong to.
target_link_options(bnm_codegen INTERFACE "LINKER:--build-id")
