"""Pictures of results. Each function takes plain arrays, and returns a matplotlib figure."""
