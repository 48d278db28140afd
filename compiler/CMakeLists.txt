# One library for each folder, so that the build holds the direction of the dependencies.
function(bnm_stage folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(bnm_${folder} STATIC ${sources})
  target_link_libraries(bnm_${folder} PUBLIC bnm_options ${ARGN})
endfunction()

bnm_stage(support)
bnm_stage(syntax bnm_support PRIVATE bnm_grammar)
bnm_stage(ir bnm_support)
bnm_stage(autodiff bnm_ir)
bnm_stage(passes bnm_ir)
