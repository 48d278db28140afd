# An installation finds its parts by relative paths, so it may be moved:
#   bin/bnmc, lib/ with the modules that it loads, and share/bnm/stdlib.
option(BNM_BUNDLE "Install the shared libraries that bnmc needs too, for use outside their environment" ON)

function(bnm_find_modules folder result)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "MODULE_LIBRARY" AND target MATCHES "^bnm_")
      list(APPEND ${result} ${target})
    endif()
  endforeach()
  get_directory_property(inner_folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(inner IN LISTS inner_folders)
    bnm_find_modules("${inner}" ${result})
  endforeach()
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()
bnm_find_modules("${PROJECT_SOURCE_DIR}" modules)

# The bundle is searched first, and then the environment of the build. The build has the same path, since CMake
# pads one that it must rewrite with an empty entry, which would load libraries from the working directory.
cmake_path(GET ANTLR_LIBRARY PARENT_PATH environment)
set(linked bnmc ${modules})
if(TARGET _core)
  list(APPEND linked _core)
endif()
set_target_properties(${linked} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/bnm;${environment}"
                                           INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS bnmc ${modules} RUNTIME_DEPENDENCY_SET needed
        RUNTIME DESTINATION bin COMPONENT bnmc LIBRARY DESTINATION lib COMPONENT bnmc)
install(DIRECTORY stdlib DESTINATION share/bnm COMPONENT bnmc)
if(BNM_BUNDLE)
  cmake_path(GET plplot_LIBRARY PARENT_PATH folder)
  file(GLOB drawing "${folder}/../share/plplot*/*.fnt" "${folder}/../share/plplot*/*_default.pal"
       "${folder}/../fonts/DejaVuSans.ttf")
  install(FILES cmake/fonts.conf ${drawing} DESTINATION lib/bnm/draw COMPONENT libraries)
  if(POLICY CMP0207)
    install(CODE "cmake_policy(SET CMP0207 NEW)" COMPONENT libraries)
  endif()
  # The C library and the rest of the system's own stay where they are. MPI must be that of the launcher.
  install(RUNTIME_DEPENDENCY_SET needed POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/"
          PRE_EXCLUDE_REGEXES "^ld-linux" "^libmpi\\.so" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so"
          DESTINATION lib/bnm COMPONENT libraries)
endif()
