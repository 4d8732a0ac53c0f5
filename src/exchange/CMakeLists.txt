trimtab_folder(exchange USES store config dialects views LIBRARIES deps::json)
