"""Annotation files of many formats, read into clips."""
