trimtab_folder(pipeline USES core os store config session views LIBRARIES Threads::Threads)
