# One library and one test program for each folder of src/.

if(TRIMTAB_TESTS)
  enable_testing()
  add_custom_target(cpp_tests)
endif()

# Builds tests/cpp/NAME/*.cpp into the program NAME_test.
function(trimtab_test name)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/cpp/${name}/*.cpp")
  if(NOT TRIMTAB_TESTS OR NOT sources)
    return()
  endif()
  add_executable(${name}_test ${sources})
  trimtab_unity(${name}_test)
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests/cpp")
  target_link_libraries(${name}_test PRIVATE ${ARGN} deps::gtest Threads::Threads)
  # Optimising test bodies would double their compile time and gain nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  add_dependencies(cpp_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

# Full optimisation doubles a folder's compile time. These folders read a config once, or wait for other processes, so a
# release optimises them only lightly. docs/benchmarks.md has the figures.
set(TRIMTAB_COLD_FOLDERS config dialects doctor executors pipeline server shipping user_algorithms)

# Builds the current folder into the library trimtab_NAME. USES lists folders, LIBRARIES other people's code.
function(trimtab_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_USES PREPEND trimtab_)
  add_library(trimtab_${name} STATIC ${sources})
  trimtab_unity(trimtab_${name})
  if(name IN_LIST TRIMTAB_COLD_FOLDERS)
    target_compile_options(trimtab_${name} PRIVATE $<$<CONFIG:Release>:-Og>)
  endif()
  target_include_directories(trimtab_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(trimtab_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
  trimtab_test(${name} trimtab_${name})
endfunction()

# Lets the tests of a folder use further folders.
function(trimtab_test_uses name)
  if(TARGET ${name}_test)
    list(TRANSFORM ARGN PREPEND trimtab_)
    target_link_libraries(${name}_test PRIVATE ${ARGN})
  endif()
endfunction()
