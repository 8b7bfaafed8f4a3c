"""How the source finds tables, cuts them into splits and reads them."""
