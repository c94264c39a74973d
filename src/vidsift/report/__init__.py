"""The static pages, and the parts that the served page shares with them."""
