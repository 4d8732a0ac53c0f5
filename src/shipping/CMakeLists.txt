trimtab_folder(shipping USES core os store LIBRARIES deps::zstd)
