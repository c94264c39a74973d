"""The video that a web page shows, found by yt-dlp and kept in the cache."""
