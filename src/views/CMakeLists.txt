trimtab_folder(views USES core os store engine command executors)
