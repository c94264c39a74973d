"""A static page that shows an output folder."""
