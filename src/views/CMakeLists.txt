trimtab_folder(views USES core os store search engine document command executors)
