trimtab_folder(verdict USES core search)
