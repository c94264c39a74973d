"""What each release stored and promised, and the tests that hold later releases to it."""
