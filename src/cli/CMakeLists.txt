trimtab_folder(cli USES core os search store config agent session doctor views exchange pipeline server)
target_compile_definitions(trimtab_cli PRIVATE TRIMTAB_VERSION="${PROJECT_VERSION}")

add_executable(trimtab main.cpp)
target_link_libraries(trimtab PRIVATE trimtab_cli)
if(NOT TRIMTAB_SANITIZE)
  # One file that runs on any Linux of its architecture. SQLite's loadable extensions, which are never used, would
  # draw a warning about dlopen.
  target_link_options(trimtab PRIVATE -static -Wl,--wrap=dlopen -Wl,--defsym=__wrap_dlopen=abort)
endif()

if(SKBUILD)
  install(TARGETS trimtab DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
  install(TARGETS trimtab DESTINATION bin)
endif()
