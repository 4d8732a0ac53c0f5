trimtab_folder(http USES core os)
