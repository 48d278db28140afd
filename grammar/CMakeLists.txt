find_program(ANTLR_TOOL antlr4 REQUIRED)
find_path(ANTLR_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR_LIBRARY antlr4-runtime REQUIRED)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/BnmLexer.cpp" "${generated}/BnmLexer.h"
         "${generated}/BnmParser.cpp" "${generated}/BnmParser.h"
  COMMAND "${ANTLR_TOOL}" -Dlanguage=Cpp -no-listener -Werror -package bnm::grammar -o "${generated}"
          BnmLexer.g4 BnmParser.g4
  DEPENDS BnmLexer.g4 BnmParser.g4
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Generating the parser")

add_library(bnm_grammar STATIC "${generated}/BnmLexer.cpp" "${generated}/BnmParser.cpp")
target_include_directories(bnm_grammar SYSTEM PUBLIC "${generated}" "${ANTLR_INCLUDE_DIR}")
target_link_libraries(bnm_grammar PUBLIC "${ANTLR_LIBRARY}")
