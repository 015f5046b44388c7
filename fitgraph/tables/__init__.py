"""From a file, a query or a DataFrame to typed columns with roles."""
