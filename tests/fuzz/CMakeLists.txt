set(readers trimtab_agent trimtab_dialects trimtab_exchange trimtab_schedule trimtab_search)

trimtab_test(fuzz ${readers})
target_compile_definitions(fuzz_test PRIVATE FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")

if(TRIMTAB_SANITIZE MATCHES fuzzer)
  add_executable(fuzz main.cpp ../cpp/fuzz/targets.cpp)
  target_include_directories(fuzz PRIVATE ../cpp)
  target_link_libraries(fuzz PRIVATE ${readers})
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
