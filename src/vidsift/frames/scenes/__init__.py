"""Find a video's scenes: where to look, which candidates are alike, and what each stands for."""
