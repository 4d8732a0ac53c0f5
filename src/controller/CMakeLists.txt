trimtab_folder(controller USES core os engine store fleet LIBRARIES Threads::Threads)

trimtab_test(simulator trimtab_engine trimtab_store)
if(TRIMTAB_TESTS AND TRIMTAB_SANITIZE)
  # The optimised build runs all 1,000; here each takes twenty times as long.
  set_tests_properties(simulator PROPERTIES ENVIRONMENT SIMULATOR_SEEDS=150)
endif()
