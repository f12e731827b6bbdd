"""What `out_of_fold` adds to a run."""
