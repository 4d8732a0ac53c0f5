trimtab_folder(http USES core os LIBRARIES deps::boost)
