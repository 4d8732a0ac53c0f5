trimtab_folder(core LIBRARIES deps::boost deps::json)
target_link_libraries(trimtab_core PUBLIC deps::fmt)
