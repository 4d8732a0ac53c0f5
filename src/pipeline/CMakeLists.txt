trimtab_folder(pipeline USES core os store config controller LIBRARIES Threads::Threads)
