trimtab_folder(schedule USES core search)
