"""Every use of another library's private names, each with a probe and a fallback."""
