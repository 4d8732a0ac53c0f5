trimtab_folder(config USES core os LIBRARIES deps::yaml deps::re2)
