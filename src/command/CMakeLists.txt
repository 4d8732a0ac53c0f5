trimtab_folder(command USES core os document)
