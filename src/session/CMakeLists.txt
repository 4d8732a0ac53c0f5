trimtab_folder(session USES config dialects controller exchange)
