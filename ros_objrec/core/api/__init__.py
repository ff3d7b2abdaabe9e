"""What callers give and get: requests, records, settings, names and errors."""
