trimtab_folder(project USES core os store)
