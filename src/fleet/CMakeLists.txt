trimtab_folder(fleet USES core os store shipping config executors LIBRARIES Threads::Threads)
