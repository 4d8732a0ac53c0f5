trimtab_folder(dialects USES config LIBRARIES deps::re2)
