"""From the influences of rows to a confidence interval."""
