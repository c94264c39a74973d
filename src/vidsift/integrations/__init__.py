"""One module for each program that vidsift plugs into."""
