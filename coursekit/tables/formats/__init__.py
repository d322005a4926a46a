"""A finished table, written in each format that `Table` offers."""
