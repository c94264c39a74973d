"""One file for each program that vidsift plugs into."""
