trimtab_folder(dialects USES config)
