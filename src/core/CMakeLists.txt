trimtab_folder(core LIBRARIES deps::boost deps::json deps::utf8proc)
target_link_libraries(trimtab_core PUBLIC deps::fmt)
