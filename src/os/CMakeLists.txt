trimtab_folder(os LIBRARIES Threads::Threads)
