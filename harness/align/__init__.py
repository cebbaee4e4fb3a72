"""Give every fit the same variables, shapes, index order and coordinates."""
