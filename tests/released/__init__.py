"""What release 0.1.0 (commit 4f95947) documented and stored. Nothing here is ever rewritten."""
