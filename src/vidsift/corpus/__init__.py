"""What is stored about many videos."""
