"""HTTP requests to one host at a time, within a budget and with retries."""
