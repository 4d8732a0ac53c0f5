trimtab_folder(engine USES core search schedule)
