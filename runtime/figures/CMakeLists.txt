add_library(bnm_figures STATIC colours.cpp figure.cpp)
target_link_libraries(bnm_figures PUBLIC bnm_options PRIVATE ${CMAKE_DL_LIBS})
# The old-style tag makes the path hold for a dlopen that a sanitizer intercepts.
target_link_options(bnm_figures INTERFACE "LINKER:-rpath,$ORIGIN/../lib,--disable-new-dtags")

# What draws is a module, so that a run with no figure loads none of these libraries.
file(GLOB sources CONFIGURE_DEPENDS draw/*.cpp)
add_library(bnm_draw MODULE colours.cpp ${sources})
find_package(ZLIB REQUIRED)
target_link_libraries(bnm_draw PRIVATE bnm_options ZLIB::ZLIB ${CMAKE_DL_LIBS})
add_dependencies(bnm_figures bnm_draw)

# Found by name, since their pkg-config files ask for the headers of everything that they link to.
foreach(library plplot cairo pango-1.0 pangocairo-1.0 gobject-2.0 glib-2.0)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  target_link_libraries(bnm_draw PRIVATE "${${library}_LIBRARY}")
endforeach()
cmake_path(GET glib-2.0_LIBRARY PARENT_PATH glib_folder)
foreach(header plplot.h cairo.h pango/pangocairo.h glib.h glibconfig.h hb.h)
  string(MAKE_C_IDENTIFIER ${header}_DIR folder)
  find_path(${folder} ${header} HINTS "${glib_folder}/glib-2.0/include"
            PATH_SUFFIXES plplot cairo pango-1.0 glib-2.0 harfbuzz REQUIRED)
  target_include_directories(bnm_draw SYSTEM PRIVATE "${${folder}}")
endforeach()
