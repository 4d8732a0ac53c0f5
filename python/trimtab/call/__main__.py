# A function from a script or a notebook brings the names of its own __main__ here, so this module keeps none.
__import__("importlib").import_module("trimtab.call._main").main()
