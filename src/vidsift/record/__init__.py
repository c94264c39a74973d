"""What is known of one video. Each part is computed once, and every job is a view of them."""
