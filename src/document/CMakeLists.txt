trimtab_folder(document USES core os LIBRARIES deps::json deps::yaml)
