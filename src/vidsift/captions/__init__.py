"""Ask a vision-language model about the chosen frames."""
