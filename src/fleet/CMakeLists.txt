trimtab_folder(fleet USES core os store project shipping config executors LIBRARIES Threads::Threads)
