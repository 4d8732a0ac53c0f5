document.title = "trimtab";
