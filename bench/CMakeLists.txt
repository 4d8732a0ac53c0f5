# Programs that the benchmark scripts drive. They are built only when asked for by name.
add_executable(curve_driver EXCLUDE_FROM_ALL curve_driver.cpp)
target_link_libraries(curve_driver PRIVATE trimtab_schedule trimtab_search trimtab_dialects)
