trimtab_folder(views USES core os store search verdict engine document command executors)
