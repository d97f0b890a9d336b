"""How `diversity.reporter` keeps records private, spools them and uploads them."""
