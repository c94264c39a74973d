"""Search by text or by example, in videos or in an index, and ask about what is found."""
