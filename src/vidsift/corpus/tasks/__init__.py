"""What each command does with one video. These run inside the workers."""
