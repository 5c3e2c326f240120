"""The figures. Each module computes a table of results and draws it; `catalog` lists them."""
