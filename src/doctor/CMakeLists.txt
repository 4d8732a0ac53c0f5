trimtab_folder(doctor USES core os store fleet session)
