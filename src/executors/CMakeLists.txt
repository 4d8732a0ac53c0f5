trimtab_folder(executors USES agent core os)
