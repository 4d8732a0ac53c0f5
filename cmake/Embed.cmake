# Puts a file into a target, compressed with zstd. Run as a script, this writes the source that holds it.

if(CMAKE_SCRIPT_MODE_FILE)
  set(bytes "")
  if(INPUT)
    file(ARCHIVE_CREATE OUTPUT "${OUTPUT}.zst" PATHS "${INPUT}" FORMAT raw COMPRESSION Zstd COMPRESSION_LEVEL 9)
    file(READ "${OUTPUT}.zst" bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  endif()
  string(REGEX MATCH "(.*)::(.*)" ignored "${FUNCTION}")
  file(WRITE "${OUTPUT}" "#include <string_view>\nusing namespace std::literals;\nnamespace ${CMAKE_MATCH_1} {\n"
                         "std::string_view ${CMAKE_MATCH_2}() { return \"${bytes}\"sv; }\n}\n")
  return()
endif()

# Defines `std::string_view FUNCTION()`, which is empty when `input` is.
function(trimtab_embed target function input)
  string(MAKE_C_IDENTIFIER "${function}" name)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  add_custom_command(OUTPUT "${source}" DEPENDS ${input} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" VERBATIM
                     COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${source}" "-DFUNCTION=${function}"
                             -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
