trimtab_folder(controller USES core os engine store dialects agent fleet session LIBRARIES Threads::Threads)

# The controller carries the program that runs a user's own algorithm.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/python/algorithm_host.py")
file(READ "${PROJECT_SOURCE_DIR}/python/algorithm_host.py" ALGORITHM_HOST)
configure_file(algorithm_host.cpp.in algorithm_host.cpp @ONLY)
target_sources(trimtab_controller PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/algorithm_host.cpp")

trimtab_test(simulator trimtab_engine trimtab_store)
if(TRIMTAB_TESTS AND TRIMTAB_SANITIZE)
  # The optimised build runs all 1,000; here each takes twenty times as long.
  set_tests_properties(simulator PROPERTIES ENVIRONMENT SIMULATOR_SEEDS=150)
endif()
