trimtab_folder(fleet USES core os store project shipping command executors LIBRARIES Threads::Threads)
