trimtab_folder(config USES core os document command LIBRARIES deps::re2)
trimtab_test_uses(config exchange dialects)
