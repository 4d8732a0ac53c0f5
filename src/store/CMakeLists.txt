trimtab_folder(store USES core os LIBRARIES deps::sqlite deps::crypto)
