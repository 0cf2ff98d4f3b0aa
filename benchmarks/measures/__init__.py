"""The measures. Each records rows in a table or two."""
