trimtab_folder(data)
